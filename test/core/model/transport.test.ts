import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { afterEach, describe, it } from 'mocha';
import { ask, askMany, closeServers, completionOf, modelsAt, simulator, started } from './calling.ts';

async function listen(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  started.push({ close: () => (sockets.forEach((socket) => socket.destroy()), server.close()) });
  return `127.0.0.1:${server.address().port}`;
}

function setEnv(values) {
  const before = process.env;
  process.env = { ...before, ...values };
  started.push({ close: () => (process.env = before) });
}

describe('the connection to an endpoint', () => {
  afterEach(closeServers);

  it('is not capped by the stream limit of a TLS server that offers HTTP/2', async () => {
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    const pem = execFileSync('openssl', request.split(' '), { encoding: 'utf8', stdio: 'pipe' });
    const trusted = getCACertificates();
    setDefaultCACertificates([pem.slice(pem.indexOf('-----BEGIN CERTIFICATE'))]);
    started.push({ close: () => setDefaultCACertificates(trusted) });

    const [waiting, versions] = [[], new Set()];
    const options = { key: pem, cert: pem, allowHTTP1: true, settings: { maxConcurrentStreams: 2 } };
    const server = createSecureServer(options, ({ httpVersion }, response) => {
      versions.add(httpVersion);
      if (waiting.push(response) === 12) for (const one of waiting) one.end(JSON.stringify(completionOf('Yes')));
    });
    const answers = await askMany(modelsAt(`https://${await listen(server)}/v1`), 12);
    assert.deepEqual(
      answers.map(({ content }) => content),
      Array(12).fill('Yes'),
    );
    assert.deepEqual([...versions], ['1.1']);
  });

  it('keeps secrets in the URL and in headers out of errors, however they are echoed', async () => {
    setEnv({ OPENAI_CUSTOM_HEADERS: 'X-Gateway-Auth: Bearer hdr/SECRET+3' });
    const server = createServer(({ url, headers }, response) => {
      const values = [...new URL(url, 'http://x').searchParams.values()];
      const token = String(headers['x-gateway-auth']).split(' ')[1];
      const message = [
        url,
        encodeURIComponent(url),
        values[0],
        token.replace('/', '&#x2F;'),
        headers.authorization,
      ].join(' ');
      response.writeHead(400).end(JSON.stringify({ error: { code: '1301', message } }).replaceAll('/', '\\/'));
    });
    const url = `http://${await listen(server)}/v1?api-key=qry%2FSECRET+1%3D&k=zq7`;
    const { failure } = await ask(modelsAt(url, { env: { OPENAI_API_KEY: 'sk-SECRET/2' } }), 'Hi');
    assert.match(failure.cause, /completions\?api-key=\[key\]/);
    assert.doesNotMatch(failure.cause, /SECRET|zq7/);
  });

  it('sends what the client reads from the environment to the default endpoint only', async () => {
    setEnv({
      OPENAI_CUSTOM_HEADERS: 'X-Token: ours-1\r\nAuthorization: Basic ours-2',
      OPENAI_ORG_ID: 'ours-3',
      OPENAI_PROJECT_ID: 'ours-4',
      OPENAI_ADMIN_KEY: 'ours-5',
      OPENAI_API_KEY: 'ours-6',
    });
    const seen = [];
    const { url } = await simulator({
      intercept: ({ headers }) =>
        void seen.push(
          JSON.stringify(headers)
            .match(/(ours|theirs)-\d/g)
            ?.sort(),
        ),
    });
    const env = { COLLOQUY_ENDPOINT_A_URL: url, COLLOQUY_ENDPOINT_B_URL: url, COLLOQUY_ENDPOINT_B_KEY: 'theirs-1' };
    const models = modelsAt(url, { env });
    for (const endpoint of ['default', 'a', 'b']) await ask(models, 'Hi', {}, { endpoint });
    assert.deepEqual(seen, [['ours-1', 'ours-2', 'ours-3', 'ours-4'], undefined, ['theirs-1']]);
  });
});
