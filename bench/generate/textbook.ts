import { packagePath } from '../../core/package.ts';
import { openingsOf } from './inputs.ts';
import { launch } from './processes.ts';
import { onStockServer } from './stock-server.ts';
import type { Tool } from './tool.ts';

export const textbook: Tool = {
  async prepare(inputs) {
    await openingsOf(inputs);
    return '';
  },
  start: (trial) =>
    onStockServer(trial, async (address) => {
      const program = packagePath('bench', 'generate', 'textbook', 'program.ts');
      const command = [process.execPath, program, address, await openingsOf(trial.inputs)];
      return launch({ command, cwd: trial.folder, log: trial.log, env: { OPENAI_BASE_URL: trial.url } });
    }),
};
