import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, it } from 'mocha';
import { readRun, writeRun } from '../../../../core/generate/run/run-record.ts';
import { publishRelease } from '../../../../core/outputs/publish/publish-release.ts';
import { installRelease } from '../../../../core/storage/release/install-release.ts';
import { runCli, startCli } from '../../../support/cli.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { startUploadHub } from '../../../support/hub-uploads.ts';

const NAME = 'someone/chats';
const FILES = { 'README.md': '# Card\n', 'a.parquet': randomBytes(1000), 'data/b.parquet': randomBytes(200_000) };
const ALL = ['.gitattributes', 'README.md', 'a.parquet', 'data/b.parquet', 'manifest.json'];

async function released(files = FILES, { folder, simulated = false } = {}) {
  folder ??= await generatedFolder([{}]);
  await installRelease(folder, 1, async (draft) => {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(draft, path)), { recursive: true });
      writeFileSync(join(draft, path), content);
    }
    return { manifest: { kind: 'generate', simulated, sources: [] }, result: undefined };
  });
  await writeRun(folder, { ...(await readRun(folder)), summary: {} });
  return folder;
}

describe('publishing', () => {
  let hub;
  beforeEach(async () => (hub = await startUploadHub()));
  afterEach(() => hub.close());
  const publish = (folder, options = {}) => publishRelease(folder.path, NAME, { hub: hub.settings, ...options });
  const listed = () => Object.keys(hub.datasets.get(NAME).files).sort();
  const refused = (promise, message) => assert.rejects(promise, { name: 'InputError', message });

  it("uploads the manifest's files and no others, to a private dataset", async () => {
    const folder = await released();
    writeFileSync(join(folder.release, 'enriched.parquet'), 'holds source text');
    const { status, stdout, stderr } = await runCli(['publish', folder.path, NAME], { env: hub.env });
    assert.deepEqual([status, stdout], [0, `${hub.url}/datasets/${NAME} (private)\n`], stderr);
    assert.deepEqual(listed(), ALL);
    const dataset = hub.datasets.get(NAME);
    for (const path of ALL.slice(1)) assert.deepEqual(dataset.files[path], readFileSync(join(folder.release, path)));
    assert.equal(dataset.private, true);
    assert.ok(hub.requests.every(({ path, headers }) => !path.startsWith('/lfs/') || !headers.authorization));

    assert.deepEqual((await publish(folder)).uploaded, []);
    assert.equal(dataset.titles.length, 2);
  });

  for (const [signal, status] of [
    ['SIGKILL', null],
    ['SIGINT', 130],
  ]) {
    it(`finishes after ${signal}, without sending a finished file again`, async () => {
      const folder = await released();
      const run = startCli(['publish', folder.path, NAME], { env: hub.env });
      hub.trouble = (request, response, url) => url.pathname.endsWith('/2');
      const watch = setInterval(() => hub.stored.length > 0 && run.child.kill(signal) && clearInterval(watch), 10);
      assert.equal((await run.ended.finally(() => clearInterval(watch))).status, status);
      assert.deepEqual(listed(), ['.gitattributes']);

      hub.trouble = undefined;
      await publish(folder);
      assert.deepEqual(listed(), ALL);
      assert.equal(hub.stored.length, 2);
    });
  }

  it('rides out a dropped connection and a server error', async () => {
    const troubles = {
      '/3': (response) => response.destroy(),
      '/commit/main': (response) => response.writeHead(503).end(),
    };
    hub.trouble = (request, response, url) => {
      const ending = Object.keys(troubles).find((end) => url.pathname.endsWith(end));
      return ending && troubles[ending](response) && delete troubles[ending];
    };
    await publish(await released());
    assert.deepEqual([listed(), troubles], [ALL, {}]);
  });

  it("removes an earlier release's files, and keeps those that others added", async () => {
    hub.create(NAME);
    const folder = await released();
    await publish(folder);
    const dataset = hub.datasets.get(NAME);
    dataset.head = hub.put(NAME, Object.assign(dataset.files, { 'NOTES.md': 'Ours.' }));
    await released({ 'README.md': '# Cart\n', 'a.parquet': FILES['a.parquet'] }, { folder });
    const { uploaded, removed } = await publish(folder);
    assert.deepEqual([uploaded, removed], [['README.md', 'manifest.json'], ['data/b.parquet']]);
    assert.deepEqual(listed(), ['.gitattributes', 'NOTES.md', 'README.md', 'a.parquet', 'manifest.json']);
  });

  it('commits nothing if the release is replaced during the upload', async () => {
    const folder = await released();
    hub.trouble = async (request, response, url) => {
      if (url.pathname.endsWith('/batch')) await released({ ...FILES, 'README.md': '# Next\n' }, { folder });
    };
    await assert.rejects(publish(folder), /replaced during the upload/);
    assert.deepEqual(listed(), ['.gitattributes']);
  });

  it('refuses a damaged, linked, simulated or absent release before it contacts the Hub', async () => {
    const folder = await released();
    const file = join(folder.release, 'a.parquet');
    writeFileSync(file, randomBytes(1000));
    await refused(publish(folder), /a\.parquet is missing, or is not the file/);
    rmSync(file);
    await refused(publish(folder), /a\.parquet is missing/);
    writeFileSync(folder.private('copy'), FILES['a.parquet']);
    symlinkSync(folder.private('copy'), file);
    await refused(publish(folder), /a\.parquet is missing/);
    const manifest = join(folder.release, 'manifest.json');
    writeFileSync(manifest, readFileSync(manifest, 'utf8').replace('a.parquet', '../private/copy'));
    await refused(publish(folder), /manifest\.json is damaged/);
    await refused(publish(await released(FILES, { simulated: true })), /simulator/);
    await refused(publish(await generatedFolder([{}])), /no release yet/);
    assert.deepEqual(hub.requests, []);
  });

  it('refuses --public for a source that may not be passed on, also as unredacted prompts', async () => {
    const rows = [{ messages: chat('Hello?', 'Hello.') }];
    const combined = await combinedFolder({ 'lmsys_chat_1m/train': rows, 'oasst1/train': rows });
    await refused(publish(combined, { public: true }), /^The terms of lmsys_chat_1m are not known/);
    const job = { prompts: { source: join(combined.release, 'data/lmsys_chat_1m') }, release: { redact: false } };
    const unredacted = await released(FILES, { folder: await generatedFolder([{}], { job }) });
    await refused(publish(unredacted, { public: true }), /lmsys_chat_1m.*redact: false/);
    assert.deepEqual(hub.requests, []);
    assert.equal((await publish(combined)).public, false);
  });

  it('refuses --public for unredacted prompts of unknown terms, and while a later run is unfinished', async () => {
    const run = { sources: [{ name: 'prompts', repo: 'acme/riddles', files: [] }] };
    const folderWith = async (prompts) => {
      const job = { prompts: { source: 'hf://datasets/acme/riddles', ...prompts }, release: { redact: false } };
      return released(FILES, { folder: await generatedFolder([{}], { job, run }) });
    };
    await refused(publish(await folderWith({}), { public: true }), /acme\/riddles.*prompts\.owned: true/);
    const owned = await folderWith({ owned: true });
    assert.equal((await publish(owned, { public: true })).public, true);
    await writeRun(owned, { ...(await readRun(owned)), summary: undefined });
    await refused(publish(owned, { public: true }), /no record of a finished run/);
  });

  it('goes public only when asked, and only if no other commit would show', async () => {
    const folder = await released();
    await publish(folder);
    await publish(folder, { public: true });
    const dataset = hub.datasets.get(NAME);
    assert.equal(dataset.private, false);
    await refused(publish(folder), /is public\. Add --public/);

    dataset.private = true;
    await released({ 'README.md': '# Less\n' }, { folder });
    await refused(publish(folder, { public: true }), /earlier commits/);
    assert.equal(dataset.private, true);
  });

  it("leaves another dataset's files alone", async () => {
    hub.create(NAME, { files: { 'train.csv': 'a,b\n' } });
    await refused(publish(await released()), /files that Colloquy did not publish/);
  });

  it('says what is wrong with the token or the name', async () => {
    const folder = await released();
    await refused(publish(folder, { hub: { ...hub.settings, token: undefined } }), /Set HF_TOKEN/);
    await refused(
      publish(folder, { hub: { ...hub.settings, token: 'hf_other' } }),
      /401: Invalid credentials\)\. Set HF_TOKEN/,
    );
    await refused(publishRelease(folder.path, 'chats', { hub: hub.settings }), /OWNER\/NAME/);
  });
});
