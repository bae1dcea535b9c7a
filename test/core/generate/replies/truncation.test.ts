import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { ContextProbe, silentTruncation } from '../../../../core/generate/replies/truncation.ts';

/** A piece of text in each script, and how many tokens a tokenizer makes of it. */
const PIECES = {
  ' the': 1,
  ' kettle': 1,
  ' descaling': 3,
  水壶: 1,
  垢: 2,
  กาต้มน้ำ: 3,
  ' чайник': 3,
  '----------------': 1,
};
const tokensOf = (text) =>
  Object.entries(PIECES).reduce((sum, [piece, n]) => sum + n * (text.split(piece).length - 1), 0);
const countOf = (messages) => messages.reduce((sum, { content }) => sum + 4 + tokensOf(content), 0);

/** Ollama keeps system messages and the newest that fit. If the last alone is too long, it cuts tokens. */
function ollama(context, messages, output) {
  const keptFrom = (first) => messages.filter(({ role }, at) => role === 'system' || at >= first);
  let first = 0;
  while (first < messages.length - 1 && countOf(keptFrom(first)) > context) first++;
  const input = Math.min(countOf(keptFrom(first)), context);
  return {
    reply: { fingerprint: 'fp_ollama', replica: 'default', usage: { input, output } },
    lostTokens: Math.max(0, countOf(messages) + output - context),
  };
}

/** The persona's calls in 60 chats, each up to the first call that loses anything. */
function* calls(context, pieces) {
  const random = seedrandom.alea(`${context}${pieces}`);
  const text = (count, from = pieces) =>
    Array.from({ length: count }, () => from[Math.floor(random() * from.length)]).join('');
  for (let chat = 0; chat < 60; chat++) {
    const messages = [{ role: 'user', content: text(400, [' the', ' kettle']) }];
    for (let turn = 0, earlierInput; turn < 8; turn++) {
      messages.push({ role: 'assistant', content: text(20) }, { role: 'user', content: text(random() * 700) });
      const call = ollama(context, messages, 20 + Math.floor(random() * 300));
      yield { ...call, messages, earlierInput };
      if (call.lostTokens > 0) break;
      earlierInput = call.reply.usage.input;
    }
  }
}

const SCRIPTS = [[' the', ' kettle', ' descaling'], ['水壶', '垢'], ['กาต้มน้ำ'], [' чайник'], ['----------------']];

describe('noticing that Ollama cut a conversation', () => {
  it('finds every cut with a probe, also in mid-reply, and fails no good turn', async () => {
    const seen = { whole: 0, dropped: 0, shifted: 0 };
    for (const context of [2048, 3000, 4096]) {
      for (const pieces of SCRIPTS) {
        const probe = new ContextProbe();
        const countInput = async (padded) => ollama(context, padded, 1).reply.usage.input;
        for (const { reply, messages, lostTokens } of calls(context, pieces)) {
          const failure = await probe.findTruncation(reply, messages, countInput);
          assert.equal(failure?.kind, lostTokens > 0 ? 'context_overflow' : undefined);
          seen[lostTokens === 0 ? 'whole' : reply.usage.input < countOf(messages) ? 'dropped' : 'shifted']++;
        }
      }
    }
    assert.ok(
      Object.values(seen).every((count) => count > 100),
      JSON.stringify(seen),
    );
  });

  it('finds that a lone message was cut', async () => {
    const messages = [{ role: 'user', content: '水壶'.repeat(2100) }];
    const countInput = async (padded) => ollama(2048, padded, 1).reply.usage.input;
    assert.ok(await new ContextProbe().findTruncation(ollama(2048, messages, 50).reply, messages, countInput));
  });

  it('sends no probe to another server, nor for a call that is far below what has fitted', async () => {
    const probe = new ContextProbe();
    let probes = 0;
    const countInput = async (padded) => (probes++, countOf(padded));
    const [long, short] = [3000, 30].map((count) => [{ role: 'user', content: ' kettle'.repeat(count) }]);
    await probe.findTruncation({ ...ollama(8192, long, 50).reply, fingerprint: 'other' }, long, countInput);
    for (const messages of [long, short])
      await probe.findTruncation(ollama(8192, messages, 50).reply, messages, countInput);
    assert.equal(probes, 1);
  });

  it('fails no good turn by counting alone, and finds most dropped messages', () => {
    const dropped = { found: 0, missed: 0 };
    for (const pieces of SCRIPTS) {
      for (const { reply, messages, earlierInput } of calls(4096, pieces)) {
        const failure = silentTruncation(reply, messages, earlierInput);
        if (reply.usage.input === countOf(messages)) assert.equal(failure, undefined);
        else dropped[failure ? 'found' : 'missed']++;
      }
    }
    assert.ok(dropped.found > dropped.missed, JSON.stringify(dropped));
  });
});
