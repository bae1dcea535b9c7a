import type { Command } from 'commander';
import { counted } from '../../core/format.ts';
import { interruptible } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

export function publishCommand(program: Command): void {
  program
    .command('publish')
    .description('upload the release to the Hugging Face Hub, with the token in HF_TOKEN')
    .argument('<out>', 'the output folder')
    .argument('<repo>', 'the dataset, as OWNER/NAME')
    .option('--public', 'make the dataset public; it is private by default')
    .addHelpText('after', '\nExample:\n  colloquy publish runs/support acme/support-chats')
    .action(async (out: string, repo: string, options: { public?: boolean }) => {
      const { publishRelease } = await import('../../core/outputs/publish/publish-release.ts');
      const published = await interruptible('Run publish again to finish.', (signal) =>
        publishRelease(out, repo, { ...options, signal, onProgress: note }),
      );
      const { uploaded, removed } = published;
      if (uploaded.length === 0) note('The Hub already holds this release.');
      if (removed.length > 0) note(`Removed ${counted(removed.length, 'file')} of the earlier release.`);
      print(`${published.url} (${published.public ? 'public' : 'private'})`);
    });
}
