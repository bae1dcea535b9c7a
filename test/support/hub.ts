import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { scratch } from './scratch.ts';

const digest = (algorithm, ...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest('hex');
export const gitId = (content) => digest('sha1', `blob ${Buffer.byteLength(content)}\0`, content);
const isLarge = (path) => /\.(parquet|gz|arrow)$/.test(path);

async function listen(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  server.unref();
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/** Answers with a file, or the part of it that `Range` asks for. */
export function sendFile(request, response, content, headers = {}) {
  const [, from, to] = /bytes=(\d+)-(\d*)/.exec(request.headers.range ?? '') ?? [];
  const part = content.subarray(Number(from ?? 0), to ? Number(to) + 1 : undefined);
  const range = from && { 'content-range': `bytes ${from}-${Number(from) + part.length - 1}/${content.length}` };
  response.writeHead(from ? 206 : 200, { 'content-length': part.length, ...range, ...headers }).end(part);
}

/**
 * A Hugging Face Hub on loopback. As on the real one, listings come in pages, and large files (Parquet, gzip, Arrow)
 * redirect to a second origin.
 *
 * - `hub.put('owner/name', { path: content }, { token, branch })` commits files and gives the commit. With `token`
 *   the dataset is gated, and only that token downloads from it or sees its large files' hashes.
 * - `hub.route((request, response, url) => handled)` adds a handler, maybe async, that both origins try first.
 * - `hub.env` points a process at it, with an empty cache; `hub.settings` does the same for a call.
 * - `hub.requests` lists `{ method, path, headers, storage }`.
 */
export async function startHub({ pageSize = 3 } = {}) {
  const repos = new Map();
  const blobs = new Map();
  const routes = [];
  const requests = [];

  const serve = (storage, fallback) =>
    listen(async (request, response) => {
      const url = new URL(request.url, `http://${request.headers.host}`);
      requests.push({ method: request.method, path: url.pathname, headers: request.headers, storage });
      for (const route of routes) if (await route(request, response, url)) return;
      fallback(request, response, url);
    });

  const storage = await serve(true, (request, response, url) => sendFile(request, response, blobs.get(url.pathname)));
  const hub = await serve(false, (request, response, url) => {
    const refuse = (status, code) => response.writeHead(status, { 'x-error-code': code }).end('{}');
    const json = (body, headers = {}) =>
      response.writeHead(200, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    const parts = /^(?:\/api)?\/datasets\/([^/]+\/[^/]+)\/(revision|tree|resolve)\/([^/]+)\/?(.*)$/.exec(url.pathname);
    if (!parts) return refuse(404, 'NoSuchRoute');
    const [, name, action, revision, path] = parts.map(decodeURIComponent);
    const { authorization } = request.headers;
    const repo = repos.get(name);
    if (!repo) return refuse(authorization ? 404 : 401, 'RepoNotFound');
    const commit = repo.branches.get(revision) ?? revision;
    const files = repo.commits.get(commit);
    if (!files) return refuse(404, 'RevisionNotFound');
    if (action === 'revision') return json({ id: name, sha: commit });

    const hasAccess = !repo.token || authorization === `Bearer ${repo.token}`;
    if (action === 'tree') {
      const below = [...files].filter(([file]) => !path || file.startsWith(`${path}/`));
      if (path && below.length === 0) return refuse(404, 'EntryNotFound');
      const from = Number(url.searchParams.get('cursor') ?? 0);
      url.searchParams.set('cursor', String(from + pageSize));
      const entries = below.slice(from, from + pageSize).map(([file, content]) => {
        const oid = hasAccess ? digest('sha256', content) : '*'.repeat(64);
        const lfs = isLarge(file) ? { oid, size: content.length, pointerSize: 130 } : undefined;
        return { type: 'file', path: file, size: content.length, oid: gitId(content), lfs };
      });
      return json(entries, from + pageSize < below.length ? { link: `<${url.href}>; rel="next"` } : {});
    }

    if (!hasAccess) return refuse(authorization ? 403 : 401, 'GatedRepo');
    const content = files.get(path);
    if (!content) return refuse(404, 'EntryNotFound');
    if (!isLarge(path))
      return sendFile(request, response, content, { 'x-repo-commit': commit, etag: `"${gitId(content)}"` });
    const sha256 = digest('sha256', content);
    blobs.set(`/${sha256}`, content);
    const linked = { 'x-repo-commit': commit, 'x-linked-etag': `"${sha256}"`, 'x-linked-size': content.length };
    return response.writeHead(302, { location: `${storage.url}/${sha256}`, ...linked }).end();
  });

  const home = scratch();
  return {
    url: hub.url,
    env: { HF_ENDPOINT: hub.url, HF_HOME: home },
    settings: { endpoint: hub.url, cache: `${home}/hub`, offline: false },
    requests,
    route: (handler) => void routes.push(handler),
    put(name, contents, { token = undefined, branch = 'main', commit = undefined } = {}) {
      const repo = repos.get(name) ?? { branches: new Map(), commits: new Map() };
      const files = new Map(Object.entries(contents).map(([path, content]) => [path, Buffer.from(content)]));
      const id = commit ?? digest('sha1', name, ...[...files].flat());
      repo.commits.set(id, files);
      repo.branches.set(branch, id);
      repos.set(name, { ...repo, token });
      return id;
    },
    close: () => Promise.all([hub.close(), storage.close()]),
  };
}
