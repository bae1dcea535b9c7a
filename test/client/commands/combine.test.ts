import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'mocha';
import { CATALOG, sourceNamed } from '../../../core/combine/catalog.ts';
import { studychat } from '../../core/combine/fixtures/conversations.ts';
import { dolly_15k, hc3 } from '../../core/combine/fixtures/instructions.ts';
import { dices } from '../../core/combine/fixtures/judged.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { gitId, sendFile, startHub } from '../../support/hub.ts';
import { jsonLines, scratch } from '../../support/scratch.ts';

const DICES_COMMIT = 'd'.repeat(40);

function serveDices(request, response, { pathname }) {
  const tree = Object.entries(dices.files).map(([path, file]) => ({
    type: 'blob',
    path,
    sha: gitId(file),
    size: file.length,
  }));
  if (!pathname.includes('dices-dataset')) return false;
  if (pathname.endsWith('/commits/main')) return response.end(JSON.stringify({ sha: DICES_COMMIT }));
  if (pathname.includes('/git/trees/')) return response.end(JSON.stringify({ tree, truncated: false }));
  sendFile(request, response, Buffer.from(dices.files[pathname.split(`${DICES_COMMIT}/`)[1]]));
  return true;
}

describe('colloquy combine', () => {
  let hub, env;
  const configsIn = (cwd) => readdirSync(join(cwd, 'out', 'release', 'data'));
  const downloads = () =>
    hub.requests.filter(({ path }) => path.includes('/resolve/')).map(({ path }) => path.split('/').at(-1));
  before(async () => {
    hub = await startHub();
    env = { ...hub.env, COLLOQUY_GITHUB_URL: hub.url };
    hub.route(serveDices);
    for (const [name, { files }] of Object.entries({ dolly_15k, hc3, studychat })) {
      const { repo, revision, terms } = sourceNamed(name);
      hub.put(repo, files, { commit: revision, token: terms.gated && 'hf_accepted' });
    }
  });
  after(() => hub.close());

  it('lists every source with its origin, files and terms', async () => {
    const { status, stdout } = await runCli(['combine', '--list']);
    assert.equal(status, 0);
    assert.match(stdout, /^no_robots +instructions +10,000 +no +no +yes +CC-BY-NC-4.0$/m);
    assert.deepEqual(
      CATALOG.filter(({ url, files }) => !stdout.includes(url) || !stdout.includes(files.glob)),
      [],
    );
  });

  it('refuses bad usage before it writes anything', async () => {
    const cwd = scratch();
    const cases = [
      [['dolly'], /no source "dolly".*dolly_15k/],
      [['hc3', '--raw', 'absent'], /no folder "absent"/],
      [['--remove', 'hc3'], /not a Colloquy output folder/],
    ];
    for (const [args, message] of cases) {
      const { status, stderr } = await runCli(['combine', ...args, '--out', 'out'], { cwd, env });
      assert.match(stderr, message);
      assert.equal(status, 2);
    }
    assert.deepEqual(readdirSync(cwd), []);
  });

  it('releases the others when a source is gated, then fills it in and takes another out', async () => {
    const cwd = scratch();
    const first = await runCli(['combine', 'hc3', 'studychat', 'dices', '--out', 'out'], { cwd, env });
    assert.match(first.stderr, /studychat failed: wmcnicho\/StudyChat is gated. Accept its terms/);
    assert.deepEqual([first.status, configsIn(cwd)], [3, ['dices', 'hc3']]);
    assert.deepEqual(downloads().sort(), ['all.jsonl', 'data.jsonl']);

    hub.requests.length = 0;
    const second = await runCli(['combine', 'studychat', '--remove', 'hc3', '--out', 'out'], {
      cwd,
      env: { ...env, HF_TOKEN: 'hf_accepted' },
    });
    assert.deepEqual([second.status, configsIn(cwd), downloads()], [0, ['dices', 'studychat'], ['data.jsonl']]);
    assert.match(second.stdout, /Released 6 rows of 2 sources/);
    const { sources } = JSON.parse(readFileSync(join(cwd, 'out', 'release', 'manifest.json'), 'utf8'));
    assert.deepEqual(
      sources.map(({ revision }) => revision),
      [sourceNamed('studychat').revision, DICES_COMMIT],
    );
  });

  it('continues after a kill, without fetching a finished source again', async () => {
    const cwd = scratch();
    const args = ['combine', 'hc3', 'dolly_15k', '--out', 'out'];
    let isStalled = true;
    hub.route((_, __, { pathname }) => isStalled && pathname.endsWith('dolly-15k.jsonl'));
    const killed = startCli(args, { cwd, env: { ...env, HF_HOME: scratch() } });
    killed.child.stderr.on('data', () => killed.output.stderr.includes('hc3: 2 rows') && killed.child.kill('SIGKILL'));
    await killed.ended;
    assert.equal(existsSync(join(cwd, 'out', 'release')), false);

    isStalled = false;
    hub.requests.length = 0;
    const { status } = await runCli(args, { cwd, env: { ...env, HF_HOME: scratch() } });
    assert.deepEqual([status, configsIn(cwd), downloads()], [0, ['dolly_15k', 'hc3'], ['databricks-dolly-15k.jsonl']]);
  });

  it('shows a row that it does not understand, and exits 3', async () => {
    const rows = ['human', 'narrator\u001b[2J'].map((from) => ({ conversations: [{ from, value: 'Hi' }] }));
    const cwd = scratch({ "it's [raw]/sharegpt52k/sg_90k_part1.json": jsonLines(rows) });
    const { status, stdout, stderr } = await runCli(
      ['combine', 'sharegpt52k', '--raw', "it's [raw]", '--out', "o'ut [k=v]"],
      { cwd, env },
    );
    assert.match(stderr, /sg_90k_part1.json, row 2: unknown role: "narrator\\u001b/);
    assert.match(stdout, /1 dropped \(unknown role\), only 1 of 2 files/);
    assert.equal(status, 3);
  });
});
