import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { temporalBinary } from '../../worker/temporal-binary.ts';
import { scratch } from '../support/scratch.ts';

const RELEASED_VERSION = 'temporal version 1.7.0 (Server 1.31.0, UI 2.49.1)';
const PLATFORMS = ['darwin_amd64', 'darwin_arm64', 'linux_amd64', 'linux_arm64'];

/** Returns a folder that holds one shell script. */
function folderWithProgram(name, script) {
  const folder = scratch({ [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, name), 0o755);
  return folder;
}

const temporalThatPrints = (text) => folderWithProgram('temporal', `echo '${text}'`);
const versionOf = (binary) => execFileSync(binary, ['--version'], { encoding: 'utf8' }).trim();

describe('finding the Temporal CLI', () => {
  let archive, server, files, requests, notices, locations;
  const find = (searchPath = scratch()) =>
    temporalBinary((notice) => notices.push(notice), { ...locations, searchPath });

  before(async () => {
    archive = execFileSync('tar', ['-czf', '-', 'temporal'], { cwd: temporalThatPrints(RELEASED_VERSION) });
    server = createServer((request, response) => {
      requests.push(request.url);
      const file = files[basename(request.url)];
      // GitHub redirects every download to another address.
      if (request.url.startsWith('/release/')) response.writeHead(302, { location: `/storage${request.url}` }).end();
      else response.writeHead(file ? 200 : 404).end(file);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
  });
  after(() => server.close());

  beforeEach(() => {
    const names = PLATFORMS.map((platform) => `temporal_cli_1.7.0_${platform}.tar.gz`);
    const checksum = createHash('sha256').update(archive).digest('hex');
    files = Object.fromEntries(names.map((name) => [name, archive]));
    files['checksums.txt'] = names.map((name) => `${checksum}  ${name}\n`).join('');
    [requests, notices] = [[], []];
    locations = { cacheFolder: scratch(), releaseUrl: `http://127.0.0.1:${server.address().port}/release` };
  });

  for (const version of [
    RELEASED_VERSION,
    'temporal version 0.0.0-DEV (Server 1.31.0, UI 2.49.1)',
    'temporal version 2.0.0 (Server 1.100.0-151.2, UI 3.0.0)',
  ]) {
    it(`uses "${version}" from PATH`, async () => {
      const folder = temporalThatPrints(version);
      assert.equal(await find(folder), join(folder, 'temporal'));
      assert.deepEqual([requests, notices], [[], []]);
    });
  }

  for (const [version, notice] of Object.entries({
    'temporal version 1.5.1 (Server 1.29.1, UI 2.42.1)': /too old: it is version 1\.5\.1.*needs Temporal CLI 1\.7\.0/,
    'temporal version 0.5.0 (server 1.9.0) (ui 2.10.3)': /too old: it is version 0\.5\.0/,
    'some other program': /does not report a Temporal version/,
  })) {
    it(`says what is wrong with "${version}", and uses the pinned release`, async () => {
      assert.equal(versionOf(await find(temporalThatPrints(version))), RELEASED_VERSION);
      assert.match(notices[0], notice);
    });
  }

  it('downloads the release once, even for two commands at the same time', async () => {
    const [first, second] = await Promise.all([find(), find()]);
    assert.equal(versionOf(first), RELEASED_VERSION);
    assert.deepEqual([second, await find()], [first, first]);
    assert.equal(requests.filter((url) => /^\/storage.*\.tar\.gz$/.test(url)).length, 1);
  });

  it('installs nothing if the archive does not match its checksum', async () => {
    const altered = execFileSync('tar', ['-czf', '-', 'temporal'], { cwd: temporalThatPrints('altered') });
    for (const name of Object.keys(files)) if (name.endsWith('.tar.gz')) files[name] = altered;
    await assert.rejects(find(), /checksum of temporal_cli_1\.7\.0.* should be [\s\S]*TEMPORAL_ADDRESS/);
    assert.deepEqual(readdirSync(locations.cacheFolder), ['install.lock']);
  });

  it('installs nothing without a published checksum', async () => {
    files['checksums.txt'] = '0123  another-file.tar.gz\n';
    await assert.rejects(find(), /release has no temporal_cli_1\.7\.0/);
    delete files['checksums.txt'];
    await assert.rejects(find(), /checksums\.txt: status 404/);
  });

  it('falls back to the release if the conda client fails', async () => {
    assert.equal(versionOf(await find(folderWithProgram('micromamba', 'exit 1'))), RELEASED_VERSION);
  });

  it('refuses a conda package that is not the pinned one', async function () {
    if (process.platform !== 'linux' || process.arch !== 'x64') this.skip();
    const conda = folderWithProgram(
      'micromamba',
      `while [ "$1" != --prefix ]; do shift; done
       mkdir -p "$2/bin" "$2/conda-meta" && touch "$2/bin/temporal"
       echo '{"sha256": "0123"}' > "$2/conda-meta/temporalio-cli-1.7.0-0.json"`,
    );
    files = {};
    await assert.rejects(find(conda), /checksum of conda-forge's package is 0123/);
  });
});
