import assert from 'node:assert/strict';
import { INSTRUCTIONS } from '../../../../core/generate/self-play/instructions.ts';
import { personaCall } from '../../../../core/generate/self-play/persona-call.ts';
import { chooseAngle, drawHabits, toolGoal } from '../../../../core/generate/self-play/persona-style.ts';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const article = (sentences) =>
  times(sentences, (n) => `Rule ${n} says that the boat must be tied up by dusk.`).join(' ');
const aims = (brief, count, instructions = INSTRUCTIONS, seed = '0:row') =>
  times(count, (copy) => chooseAngle(instructions, brief, seed, copy));
const passagesIn = (brief) =>
  new Set(aims(brief, 50, { ...INSTRUCTIONS, angles: [''], focus: '{{passage}}' }).map((aim) => aim.trim()));

describe('drawHabits', () => {
  const instructions = {
    ...INSTRUCTIONS,
    habits: [
      ['A.', 'B.'],
      ['C.', ''],
    ],
  };

  it('draws one habit from each group, and reaches every combination', () => {
    const drawn = new Set(times(100, (seed) => drawHabits(instructions, `${seed}`)));
    assert.deepEqual(drawn, new Set(['A.', 'A.\nC.', 'B.', 'B.\nC.']));
  });

  it('draws the same habits from the same seed', () => {
    const draw = () => times(20, (seed) => drawHabits(INSTRUCTIONS, `${seed}`));
    assert.deepEqual(draw(), draw());
  });
});

describe("the persona's requests", () => {
  const persona = { ...INSTRUCTIONS.persona, intro: INSTRUCTIONS.persona.introWithBrief };
  const request = (messages) =>
    personaCall({ messages, instructions: { persona }, brief: 'Boats.', style: 'You whisper.\nYou object.' }).messages;
  const exchange = [
    { role: 'user', content: 'Any boats left?' },
    { role: 'assistant', content: 'Two.' },
  ];

  it('ask for an opening with the habit of typing, and without the habits of reacting', () => {
    const [{ content }] = request([]);
    assert.match(content, /You whisper/);
    assert.doesNotMatch(content, /You object/);
  });

  it('repeat all the habits after each reply, and grow only at the end', () => {
    const earlier = request(exchange);
    assert.deepEqual(request([...exchange, ...exchange]).slice(0, earlier.length), earlier);
    assert.match(earlier.at(-1).content, /You whisper\.\nYou object\.$/);
  });
});

describe('an opening that is written from a brief', () => {
  const persona = {
    ...INSTRUCTIONS.persona,
    intro: INSTRUCTIONS.persona.introWithBrief,
    aim: 'Start with "How long".',
  };
  const call = personaCall({ messages: [], instructions: { persona }, brief: 'Can I rent a boat on this lake?' });
  const faultOf = (message) => call.read({ content: JSON.stringify({ message, done: false }) }).fault;

  it('is asked for again if it is only the brief, or only an example from the instructions', () => {
    assert.deepEqual(['can I rent a boat on this lake?', 'How long'].map(faultOf), ['echo', 'echo']);
  });

  it('may use their words', () => {
    for (const message of ['How long can I rent a boat on this lake?', 'hi']) assert.equal(faultOf(message), undefined);
  });
});

describe('chooseAngle', () => {
  it('uses every pair of angle and passage before it repeats one, however many there are of each', () => {
    for (const angles of [1, 4, 6, 12, 13]) {
      for (const passages of [3, 4, 8, 9, 13, 26]) {
        const instructions = { ...INSTRUCTIONS, angles: times(angles, (n) => `Angle ${n}.`) };
        const chosen = aims(article(passages), angles * passages, instructions);
        assert.equal(new Set(chosen).size, angles * passages, `${angles} angles and ${passages} passages`);
      }
    }
  });

  it('changes both the angle and the passage from one copy to the next', () => {
    const chosen = aims(article(10), 10).map((aim) => aim.split('\n'));
    assert.equal(new Set(chosen.map(([passage]) => passage)).size, 10);
    assert.equal(new Set(chosen.map(([, angle]) => angle)).size, 10);
  });

  it('pairs the angles with circumstances when the brief is one question', () => {
    const pairs = INSTRUCTIONS.angles.length * INSTRUCTIONS.circumstances.length;
    assert.equal(new Set(aims('Can I rent a boat?', pairs)).size, pairs);
  });

  it('starts each brief at a different angle, so that a job with no repeats has all of them', () => {
    const first = times(200, (row) => chooseAngle(INSTRUCTIONS, 'Can I rent a boat?', `0:${row}`, 0).split('\n')[1]);
    assert.equal(new Set(first).size, INSTRUCTIONS.angles.length);
  });

  for (const [name, lineEnd] of Object.entries({ Unix: '\n', Windows: '\r\n' })) {
    it(`finds the sentences, list items and table rows of Markdown with ${name} line ends`, () => {
      const lines = [
        '# Everything that you need to know about renting a boat',
        'A deposit of fifty euros is taken when you',
        'collect the oars. Bring a hat.',
        '',
        '- Life jackets are free for children under twelve',
        '- Dogs may come aboard the two largest boats only',
        '- Dogs may come aboard the two largest boats only',
        '',
        '| The kind of boat        | What it costs for one hour          |',
        '| ----------------------- | ----------------------------------- |',
        '| A rowing boat for four  | Twelve euros, or ten in winter      |',
      ];
      assert.deepEqual(
        passagesIn(lines.join(lineEnd)),
        new Set([
          '- Dogs may come aboard the two largest boats only',
          '- Life jackets are free for children under twelve',
          'A deposit of fifty euros is taken when you collect the oars.',
          '| A rowing boat for four | Twelve euros, or ten in winter |',
        ]),
      );
    });
  }

  it('finds sentences in Chinese', () => {
    const sentences = [
      '租船之前需要先支付五十元的押金。',
      '十二岁以下的儿童可以免费借救生衣。',
      '所有的船必须在天黑之前回到码头。',
    ];
    assert.deepEqual(passagesIn(sentences.join('')), new Set(sentences));
  });
});

describe('toolGoal', () => {
  it('lists what the tools do, and names one that has no description', () => {
    const tools = [{ function: { name: 'book', description: 'Books a boat.' } }, { function: { name: 'weather' } }];
    assert.equal(toolGoal({ toolGoal: 'It can: {{tools}}.' }, tools), 'It can: Books a boat; weather.');
  });
});
