import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { startHub } from './hub.ts';

export const WRITE_TOKEN = 'hf_loopback_write';
const PART_BYTES = 64 * 1024;
const sha256 = (content) => createHash('sha256').update(content).digest('hex');

/**
 * The loopback Hub, taking uploads as the real one does: create, preupload, the LFS batch call, transfers (whole, or
 * in parts past 64 KB), and a commit in NDJSON. It refuses a commit whose parent is stale or whose objects it lacks.
 *
 * - `hub.datasets.get(name)` is `{ private, files, titles }`, and `hub.create(name, { private, files })` makes one.
 * - `hub.stored` lists the SHA-256 of each completed transfer.
 * - `hub.trouble = (request, response, url) => handled` is tried first.
 */
export async function startUploadHub() {
  const hub = await startHub();
  const datasets = new Map();
  const objects = new Map();
  const parts = new Map();
  const stored = [];
  const commit = (name, dataset, files, title) => {
    Object.assign(dataset, { files, head: hub.put(name, files), titles: [title, ...dataset.titles] });
    datasets.set(name, dataset);
  };
  const create = (name, { private: isPrivate = true, files = {} } = {}) =>
    commit(
      name,
      { private: isPrivate, titles: [] },
      { '.gitattributes': '*.parquet filter=lfs\n', ...files },
      'initial commit',
    );
  const store = (oid, content) => {
    if (sha256(content) !== oid) return [400, { error: 'The content does not match its oid' }];
    objects.set(oid, content);
    stored.push(oid);
    return [200, {}];
  };
  const transfer = ({ oid, size }) => {
    if (objects.has(oid)) return { oid, size };
    const href = `${hub.url}/lfs/${oid}`;
    const urls = Array.from({ length: Math.ceil(size / PART_BYTES) }, (_, n) => [
      n + 1,
      `${href}/${n + 1}?signature=x`,
    ]);
    const header = size > PART_BYTES ? { chunk_size: String(PART_BYTES), ...Object.fromEntries(urls) } : undefined;
    return { oid, size, actions: { upload: { href: `${href}?signature=x`, header } } };
  };

  function applyCommit(name, dataset, body) {
    const [header, ...operations] = body
      .toString()
      .split('\n')
      .map((line) => JSON.parse(line));
    if (header.value.parentCommit !== dataset.head) return [412, { error: 'The branch has moved' }];
    const files = { ...dataset.files };
    for (const { key, value } of operations) {
      if (key === 'file') files[value.path] = Buffer.from(value.content, 'base64');
      else if (key === 'lfsFile' && objects.has(value.oid)) files[value.path] = objects.get(value.oid);
      else if (key === 'deletedFile' && value.path in files) delete files[value.path];
      else return [422, { error: `Cannot apply ${key} to ${value.path}` }];
    }
    commit(name, dataset, files, header.value.summary);
    return [200, { commitOid: dataset.head, commitUrl: `${hub.url}/commit` }];
  }

  async function answer(request, { pathname }) {
    const body = await buffer(request);
    const json = () => JSON.parse(body.toString());
    const [, oid, part] = /^\/lfs\/(\w+)(?:\/(\d+))?$/.exec(pathname) ?? [];
    if (part) return [200, {}, { etag: `"${parts.set(`${oid}/${part}`, body).size}"` }];
    if (oid && request.method === 'PUT') return store(oid, body);
    if (oid) return store(oid, Buffer.concat(json().parts.map(({ partNumber }) => parts.get(`${oid}/${partNumber}`))));

    if (request.headers.authorization !== `Bearer ${WRITE_TOKEN}`) return [401, { error: 'Invalid credentials' }];
    if (pathname === '/api/repos/create') {
      const { organization, name, type, visibility } = json();
      if (type !== 'dataset' || datasets.has(`${organization}/${name}`)) return [409, { error: 'Cannot create it' }];
      create(`${organization}/${name}`, { private: visibility === 'private' });
      return [200, { url: `${hub.url}/datasets/${organization}/${name}` }];
    }
    const [, name, action] = /datasets\/([^/]+\/[^/]+?)(?:\.git\/info\/lfs\/objects)?\/(\w+)/.exec(pathname);
    const dataset = datasets.get(name);
    if (!dataset) return [404, { error: 'Repository not found' }];
    const mode = ({ path }) => ({ path, uploadMode: path.endsWith('.parquet') ? 'lfs' : 'regular' });
    return {
      revision: () => [200, { id: name, sha: dataset.head, private: dataset.private }],
      commits: () => [200, dataset.titles.map((title) => ({ title, authors: [] }))],
      settings: () => [200, { private: (dataset.private = json().private) }],
      preupload: () => [200, { files: json().files.map(mode) }],
      batch: () => [200, { transfer: 'basic', objects: json().objects.map(transfer) }],
      commit: () => applyCommit(name, dataset, body),
    }[action]?.();
  }

  const uploads = {
    ...hub,
    env: { ...hub.env, HF_TOKEN: WRITE_TOKEN },
    settings: { ...hub.settings, token: WRITE_TOKEN },
    datasets,
    create,
    stored,
    trouble: undefined,
  };
  hub.route(async (request, response, url) => {
    if (await uploads.trouble?.(request, response, url)) return true;
    const [status, body, headers] = (await answer(request, url)) ?? [];
    return (
      status && response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
    );
  });
  return uploads;
}
