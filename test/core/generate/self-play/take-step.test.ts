import assert from 'node:assert/strict';
import { after, before, describe, it } from 'mocha';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { INSTRUCTIONS } from '../../../../core/generate/self-play/instructions.ts';
import { nextSteps } from '../../../../core/generate/self-play/next-step.ts';
import { recordResult } from '../../../../core/generate/self-play/record-result.ts';
import { writeScript } from '../../../../core/generate/self-play/script.ts';
import { stepRequest } from '../../../../core/generate/self-play/step-request.ts';
import { takeStep } from '../../../../core/generate/self-play/take-step.ts';
import { TokenCaps } from '../../../../core/generate/self-play/token-caps.ts';
import { Models } from '../../../../core/model/models.ts';
import { startSimulator } from '../../../../core/model/simulator/simulator.ts';
import { sumSpend } from '../../../../core/model/spend.ts';

const PROMPT = 'How do I descale a kettle?';
const PROFILE = 'Odalys Brennicke runs a small laundry.\nAge: 58';
const says = (message, done = false) => JSON.stringify({ message, done });
const GOOD = { persona: says('And with lemon?'), assistant: 'Use vinegar.' };

describe('taking a turn', () => {
  let endpoint;
  before(async () => (endpoint = await startSimulator()));
  after(() => endpoint.close());

  /** Serves `replies` in order, the last for ever. The simulator itself refuses roles that do not alternate. */
  async function turn(
    role,
    replies,
    { earlier = role === 'persona' ? ['Use vinegar.'] : [], prompt = PROMPT, settings = {}, caps } = {},
  ) {
    const requests = [];
    endpoint.configure({
      intercept: ({ body }) => {
        const reply = replies[Math.min(requests.push(body), replies.length) - 1];
        const { finish = 'stop', top, ...message } = typeof reply === 'string' ? { content: reply } : reply;
        return {
          body: {
            choices: [{ message, finish_reason: finish }],
            usage: { prompt_tokens: 10, completion_tokens: 5 },
            ...top,
          },
        };
      },
    });
    const job = parseJob({ output: 'o', model: 'm', roles: { [role]: settings } });
    const script = writeScript({ job, instructions: INSTRUCTIONS }, { promptId: 'p', prompt, profile: PROFILE });
    const turns = earlier.map((content, n) => ({
      role: n % 2 ? 'user' : 'assistant',
      content,
      endpoint: 'default',
      input: 10,
    }));
    const conversation = { script, turns, spend: [] };
    const context = {
      models: new Models({ env: { OPENAI_BASE_URL: endpoint.url }, backoffMs: 1 }),
      caps: caps ?? new TokenCaps(),
      onSpend: (spend) => conversation.spend.push(spend),
    };
    for (;;) {
      const [step] = nextSteps(conversation);
      assert.equal(step.kind, role);
      const output = await takeStep(stepRequest(conversation, step), context);
      if (!output.fault)
        return { ...output, text: output.turn?.content, spend: sumSpend(conversation.spend), requests };
      recordResult(conversation, step, { ...output, spend: [] });
    }
  }

  describe('asks again, differently, after', () => {
    const bad = {
      'planning that leaked': [
        'persona',
        says('ok refund it\n\nMy instructions say I play the user, so next I should ask more.'),
      ],
      'a slide into the assistant’s role': [
        'persona',
        says('Certainly! Here are five tips. Anything else I can help with?'),
      ],
      'the opening, repeated': ['persona', says(PROMPT)],
      'an empty persona': ['persona', ''],
      'an empty assistant': ['assistant', ' \n'],
      'an answer only in the reasoning field': ['assistant', { content: '', reasoning_content: 'Vinegar.' }],
      'JSON of another shape': ['persona', '```json\n{"reply":"hi","finished":false}\n```'],
      'a draft and an answer with no tag between': [
        'persona',
        `Maybe ${says('draft', true)} or rather ${says('Why?')}`,
      ],
      'thinking that never ends': ['assistant', '<think>Let me see'],
      'thinking with no tags': ['assistant', 'Okay, the user is asking about kettles. Use vinegar.'],
      'a NUL': ['persona', says('caf\u0000e9 hours?')],
      'a reply that was cut off': ['assistant', { content: 'First,', finish: 'length' }],
    };
    for (const [name, [role, reply]] of Object.entries(bad)) {
      it(name, async () => {
        const { text, turn: kept, requests, spend } = await turn(role, [reply, GOOD[role]]);
        assert.equal(text, role === 'persona' ? 'And with lemon?' : 'Use vinegar.');
        assert.notDeepEqual(requests[1], requests[0]);
        assert.equal(kept.attempts, 2);
        assert.deepEqual(spend, [{ model: 'm', calls: 2, input: 20, cachedInput: 0, output: 10 }]);
      });
    }
  });

  describe('keeps, at the first try,', () => {
    const code = 'Is this right?\n```js\nconst a = { done: true };\n```';
    const good = {
      'a closing message': [
        'persona',
        says('I’ll pay online instead, thanks.', true),
        'I’ll pay online instead, thanks.',
      ],
      'a closing question': ['persona', says('Can you write that version?', true), 'Can you write that version?'],
      'words without the name and format around them': [
        'persona',
        says('Odalys Brennicke: sounds good. done: true'),
        'sounds good.',
      ],
      'fenced JSON': ['persona', `\`\`\`json\n${says('Why?')}\n\`\`\``, 'Why?'],
      'a fence inside the message': ['persona', says(code), code],
      'the object after the thinking': [
        'persona',
        `I could send ${says('draft', true)}, but no.</think>${says('Why?')}`,
        'Why?',
      ],
      'a repaired surrogate': ['persona', '{"message":"nice \\ud83d","done":false}', 'nice \ufffd'],
      'a person quoting an assistant': ['persona', says('Stop saying "Anything else I can help with?" please')],
      'a person pasting their own list': ['persona', says('Sure, here are my notes: milk, eggs')],
      'an answer after its thinking': ['assistant', '\n<think>\nHm.\n</think>\n\nUse vinegar.', 'Use vinegar.'],
      'an answer after thinking with no opening tag': [
        'assistant',
        'Kettles, then.</think>Use vinegar.',
        'Use vinegar.',
      ],
      'a mention of the tag': ['assistant', 'Wrap it in a `<think>` element, then continue.'],
      'a mention of the closing tag': ['assistant', 'The model writes </think> and then answers.'],
      'tags in a code block': ['assistant', 'Like so:\n```\nfoo\n</think>\nbar\n```'],
      'an example of both tags': ['assistant', 'It looks like this:\n<think>\nsteps\n</think>\nanswer'],
      'indented code': ['assistant', '    return 1'],
    };
    for (const [name, [role, reply, expected]] of Object.entries(good)) {
      it(name, async () => {
        const { text, requests } = await turn(role, [reply]);
        assert.equal(text, expected ?? (role === 'persona' ? JSON.parse(reply).message : reply));
        assert.equal(requests.length, 1);
      });
    }
  });

  it('shows the persona its opening as its own words, and the assistant no persona', async () => {
    const persona = (await turn('persona', [GOOD.persona])).requests[0].messages;
    assert.deepEqual(persona[1], { role: 'assistant', content: says(PROMPT) });
    assert.ok(persona[0].content.includes(PROFILE));
    const assistant = await turn('assistant', [GOOD.assistant], {
      earlier: ['A', 'B'],
      settings: { system: 'Be kind.' },
    });
    assert.deepEqual(
      assistant.requests[0].messages.map(({ content }) => content),
      ['Be kind.', PROMPT, 'A', 'B'],
    );
  });

  it('lets a request grow only at its end', async () => {
    const first = (await turn('persona', [GOOD.persona])).requests[0].messages;
    const later = (await turn('persona', [GOOD.persona], { earlier: ['Use vinegar.', 'Which?', 'White.'] })).requests[0]
      .messages;
    assert.deepEqual(later.slice(0, first.length), first);
  });

  it('tells the persona that it may leave only once it has sent two follow-ups', async () => {
    const { requests } = await turn('persona', [GOOD.persona], {
      earlier: ['Vinegar.', 'Which?', 'White.', 'Hot?', 'Yes.'],
    });
    const reminders = requests[0].messages.filter(({ content }) => content.startsWith('The assistant replied'));
    assert.deepEqual(
      reminders.map(({ content }) => content.includes('most people leave')),
      [false, false, true],
    );
  });

  it('asks once more for a blank goodbye, then ends on the assistant’s message', async () => {
    const { turn: kept, ending, requests } = await turn('persona', [says('', true)]);
    assert.deepEqual([kept, ending, requests.length], [undefined, { endReason: 'resolved' }, 2]);
    assert.equal((await turn('persona', [says('', true), says('bye', true)])).text, 'bye');
  });

  it('gives up after four tries that all differ', async () => {
    const { ending, requests } = await turn('assistant', ['']);
    assert.equal(ending.failure.kind, 'blank');
    assert.equal(new Set(requests.map((request) => JSON.stringify(request))).size, 4);
  });

  it('names the cap when thinking uses it up, and never exceeds the job’s', async () => {
    const thinking = { content: null, reasoning_content: 'Let me think', finish: 'length' };
    const capped = await turn('assistant', [thinking], { settings: { maxTokens: 300 } });
    assert.match(capped.ending.failure.cause, /token cap of 300.*roles\.assistant\.maxTokens/);
    assert.deepEqual(
      capped.requests.map((request) => request.max_tokens),
      [300, 300],
    );
    assert.deepEqual(
      (await turn('assistant', [thinking])).requests.map((request) => request.max_tokens),
      [16_384, 65_536],
    );
  });

  it('does not raise the cap for runaway whitespace, and drops the grammar', async () => {
    const { text, requests } = await turn('persona', [
      { content: `{"message":"ok"${' \n'.repeat(2500)}`, finish: 'length' },
      GOOD.persona,
    ]);
    assert.equal(text, 'And with lemon?');
    assert.deepEqual(
      requests.map((request) => [request.max_tokens, 'response_format' in request]),
      [
        [16_384, true],
        [16_384, false],
      ],
    );
  });

  it('tightens the cap once it has seen a role’s replies', async () => {
    const caps = new TokenCaps();
    for (let n = 0; n < 50; n++) caps.observe('assistant', 'm', 1500);
    assert.equal((await turn('assistant', [GOOD.assistant], { caps })).requests[0].max_tokens, 6000);
  });

  it('never stores an aborted reply, but counts it', async () => {
    const { text, spend } = await turn('assistant', [
      { content: 'The three steps are: first,', finish: 'abort' },
      GOOD.assistant,
    ]);
    assert.deepEqual([text, spend[0].calls], ['Use vinegar.', 2]);
  });

  it('notices when Ollama drops the start of the conversation, by its count or by a probe', async () => {
    const counted = (input) => ({
      content: 'Sure.',
      top: { system_fingerprint: 'fp_ollama', usage: { prompt_tokens: input, completion_tokens: 2 } },
    });
    const failure = async (replies, options) => (await turn('assistant', replies, options)).ending?.failure.kind;
    assert.equal(await failure([counted(10)], { prompt: 'word '.repeat(5000) }), 'context_overflow');
    assert.equal(await failure([counted(20), counted(20)]), 'context_overflow');
    assert.equal(await failure([counted(20), counted(2000)]), undefined);
  });

  it('fails a reply that would not fit Temporal, naming the limit', async () => {
    assert.match(
      (await turn('assistant', [Array.from({ length: 80_000 }, (_, n) => n).join(' ')])).ending.failure.cause,
      /reply passed the limit of 400 KB/,
    );
  });
});
