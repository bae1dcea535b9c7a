import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterEach, beforeEach, describe, it } from 'mocha';
import { hubSettings } from '../../../../core/storage/hub/hub-settings.ts';
import { fetchHubSource, parseHubSpec } from '../../../../core/storage/hub/hub-source.ts';
import { startHub } from '../../../support/hub.ts';
import { python, runPython } from '../../../support/python.ts';
import { scratch } from '../../../support/scratch.ts';

const LARGE = randomBytes(300_000);
const FILES = {
  'README.md': '# Tides',
  'data/train-1.parquet': 'second',
  'data/train-0.parquet': LARGE,
  'data/test-0.parquet': 'held out',
  'data/notes/a b#[1].jsonl': '{}\n',
  'data/empty.jsonl': '',
};

describe('a Hub source', () => {
  let hub, commit;
  const fetch = (rest, settings = {}, options = {}) =>
    fetchHubSource(`hf://datasets/acme/tides${rest}`, { settings: { ...hub.settings, ...settings }, ...options });
  const paths = async (...args) => (await fetch(...args)).files.map((file) => file.path);
  const downloads = () => hub.requests.filter((request) => request.storage);
  beforeEach(async () => {
    hub = await startHub();
    commit = hub.put('acme/tides', FILES);
  });
  afterEach(() => hub.close());

  it('is pinned to a commit, and only its matching files are fetched', async () => {
    const { revision, files } = await fetch('/data/train-*');
    assert.equal(revision, commit);
    assert.deepEqual(
      files.map((file) => readFileSync(file.localPath)),
      [LARGE, Buffer.from('second')],
    );
    assert.equal(files[0].sha256, createHash('sha256').update(LARGE).digest('hex'));
    assert.equal(downloads().length, 2);
  });

  it('may be a folder, or a file whose name looks like a glob', async () => {
    assert.equal((await paths('/data/')).length, 5);
    assert.deepEqual(await paths('/data/notes/a b#[1].jsonl'), ['data/notes/a b#[1].jsonl']);
    assert.deepEqual(await paths('/*.md'), ['README.md']);
  });

  it('needs no network once pinned and cached', async () => {
    const first = await fetch(`@${commit}/data/train-*`);
    hub.requests.length = 0;
    assert.deepEqual(await fetch(`@${commit}/data/train-*`), first);
    assert.deepEqual(hub.requests, []);
  });

  it('offline, is whole or refused', async () => {
    await fetch('/data/train-0.parquet');
    hub.requests.length = 0;
    await assert.rejects(fetch('/data/train-*', { offline: true }), /cache lacks data\/train-1.parquet/);
    rmSync(join(hub.settings.cache, 'datasets--acme--tides', '.colloquy'), { recursive: true });
    await assert.rejects(fetch('/data/train-*', { offline: true }), /cache lacks the list/);
    assert.deepEqual(await paths('/data/train-0.parquet', { offline: true }), ['data/train-0.parquet']);
    assert.deepEqual(hub.requests, []);
  });

  it('lands where Python finds it', async () => {
    const { files } = await fetch('/data/train-0.parquet');
    const program = `
import json, huggingface_hub as hub
path = hub.hf_hub_download('acme/tides', 'data/train-0.parquet', repo_type='dataset')
print(json.dumps([path, [str(w) for w in hub.scan_cache_dir().warnings]]))`;
    assert.deepEqual(runPython(program, [], { HF_HUB_CACHE: hub.settings.cache }), [files[0].localPath, []]);
  });

  // Only a real Xet server makes the library share a blob, so its function for that is called directly.
  const fillCacheWithPython = (download) => {
    const program = `
import os, huggingface_hub as hub
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store
blob = os.path.realpath(${download})
assert publish_blob_to_shared_store(
    blob_path=blob, xet_hash='ab' * 32, cache_dir=hub.constants.HF_HUB_CACHE, expected_size=os.path.getsize(blob))`;
    const env = { ...hub.env, HF_HUB_DISABLE_TELEMETRY: '1', HF_HUB_DISABLE_PROGRESS_BARS: '1' };
    return promisify(execFile)(python(), ['-c', program], { env });
  };
  const sha256 = createHash('sha256').update(LARGE).digest('hex');

  it("reads a glob offline from a snapshot that Python's library downloaded", async () => {
    await fillCacheWithPython(
      `hub.snapshot_download('acme/tides', repo_type='dataset', allow_patterns='data/train-*') + '/data/train-0.parquet'`,
    );
    const { files } = await fetch('/data/train-*', { offline: true });
    assert.deepEqual([files.length, files[0].sha256, readFileSync(files[0].localPath)], [2, sha256, LARGE]);
    await assert.rejects(fetch('/data/*.parquet', { offline: true }), /lacks data\/test-0.parquet/);
  });

  it('reads single files that Python downloaded, and a glob of them only if every shard is there', async () => {
    const whole = 'data/train-00000-of-00001.parquet';
    const half = 'data/test-00000-of-00002.parquet';
    hub.put('acme/tides', { [whole]: LARGE, [half]: 'one', 'data/test-00001-of-00002.parquet': 'two' });
    await fillCacheWithPython(
      `[hub.hf_hub_download('acme/tides', path, repo_type='dataset') for path in ['${whole}', '${half}']][0]`,
    );
    for (const pattern of [`/${whole}`, '/data/train-*.parquet']) {
      assert.equal((await fetch(pattern, { offline: true })).files[0].sha256, sha256);
    }
    for (const pattern of ['/data/test-*.parquet', '/data/*']) {
      await assert.rejects(fetch(pattern, { offline: true }), /lacks the list of the files/);
    }
  });

  it('asks for the terms to be accepted when the listing hides its hashes', async () => {
    hub.put('acme/tides', FILES, { token: 'hf_member' });
    await assert.rejects(fetch('/data'), { name: 'InputError', message: /is gated\. Accept its terms/ });
    assert.equal((await paths('/data', { token: 'hf_member' })).length, 5);
  });

  it('goes on from where a connection dropped', async () => {
    hub.route((_, response, url) => {
      if (url.origin === hub.url || downloads().length !== 1) return false;
      response.writeHead(200, { 'content-length': LARGE.length }).write(LARGE.subarray(0, 1000));
      return (cut = () => response.destroy());
    });
    let cut;
    const { files } = await fetch('/data/train-0.parquet', {}, { onProgress: ({ bytes }) => bytes === 1000 && cut() });
    assert.deepEqual(readFileSync(files[0].localPath), LARGE);
    assert.deepEqual(
      downloads().map((request) => request.headers.range),
      [undefined, 'bytes=1000-'],
    );
  });

  it('discards bytes that fail their checksum', async () => {
    hub.route(
      (_, response, url) =>
        url.origin !== hub.url && downloads().length === 1 && response.end(Buffer.alloc(LARGE.length)),
    );
    assert.deepEqual(readFileSync((await fetch('/data/train-0.parquet')).files[0].localPath), LARGE);
  });

  it('waits out rate limits and server errors', async () => {
    const troubles = [[429, { ratelimit: '"api";r=0;t=0' }], [503]];
    hub.route((_, response) => troubles.length > 0 && response.writeHead(...troubles.shift()).end());
    assert.deepEqual(await paths('/README.md'), ['README.md']);
  });

  it('is downloaded once when two ask at the same time', async () => {
    const [one, other] = await Promise.all([fetch('/data/train-0.parquet'), fetch('/data/train-0.parquet')]);
    assert.deepEqual(one, other);
    assert.equal(downloads().length, 1);
  });

  it('sends the token to the Hub alone', async () => {
    hub.put('acme/tides', FILES, { token: 'hf_right' });
    await fetch('/data/train-0.parquet', { token: 'hf_right' });
    assert.deepEqual(
      downloads().map((request) => request.headers.authorization),
      [undefined],
    );
  });

  it('refuses a listed path that leaves the cache', async () => {
    hub.put('acme/tides', { '../../../../escaped.txt': 'x' });
    await assert.rejects(fetch('/**'), /malformed or unsafe/);
    assert.equal(existsSync(join(hub.env.HF_HOME, 'escaped.txt')), false);
  });

  it('says what to do about a gate, a wrong name, revision or path', async () => {
    hub.put('acme/tides', FILES, { token: 'hf_right' });
    const refused = (message) => ({ name: 'InputError', message });
    await assert.rejects(fetch('/README.md'), refused(/is gated. Accept its terms at http/));
    await assert.rejects(fetch('2/README.md'), refused(/no dataset acme\/tides2/));
    await assert.rejects(fetch('@v9/README.md'), refused(/no such revision/));
    await assert.rejects(fetch('/data/*.csv', { token: 'hf_right' }), refused(/No file matches.*data\/empty.jsonl/));
    await assert.rejects(fetch('/absent/*.csv'), refused(/No file matches/));
    await assert.rejects(fetch('@../README.md'), refused(/not a Hub path/));
  });

  it('stops when aborted', async () => {
    const controller = new AbortController();
    hub.route(() => (controller.abort(), true));
    await assert.rejects(fetch('/README.md', {}, { signal: controller.signal }), { name: 'AbortError' });
  });
});

describe('Hub paths and settings', () => {
  it('reads a revision that holds slashes', () => {
    for (const revision of ['refs/convert/parquet', 'refs%2Fconvert%2Fparquet', '~parquet']) {
      const expected = { repo: 'a/b', revision: 'refs/convert/parquet', pattern: 'default/*' };
      assert.deepEqual(parseHubSpec(`hf://datasets/a/b@${revision}/default/*`), expected);
    }
  });

  it('follows the variables of the Python client', () => {
    const home = scratch({ token: 'hf_saved\n' });
    const env = { HF_HOME: home, HF_ENDPOINT: 'http://127.0.0.1:1//', HF_HUB_OFFLINE: 'Yes' };
    const expected = { endpoint: 'http://127.0.0.1:1', token: 'hf_saved', cache: join(home, 'hub'), offline: true };
    assert.deepEqual(hubSettings(env), expected);
    assert.deepEqual(hubSettings({ ...env, HF_TOKEN: 'hf_set', HF_HUB_CACHE: '/c' }), {
      ...expected,
      token: 'hf_set',
      cache: '/c',
    });
  });
});
