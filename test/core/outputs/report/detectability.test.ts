import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { aucOf, placementsBy } from '../../../../core/outputs/report/auc.ts';
import { realismText } from '../../../../core/outputs/report/detectability-text.ts';
import { reportFolder } from '../../../../core/outputs/report/report-folder.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';

const REPLY = 'You should water the plant in the morning, and then leave it where there is enough light for the day.';
const GERMAN_REPLY = 'Sie sollten die Pflanze am Morgen gießen und sie dann an einen Ort stellen, der genug Licht hat.';
const WORDS = 'how what about the pot soil leaves roots when should more less water sun is it too dry and why'.split(
  ' ',
);
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** Invented users. Each has habits of their own, so the turns of one conversation resemble each other. */
function writers(seed) {
  const random = seedrandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  return () => {
    const [length, ending, isTidy] = [2 + random() * 20, pick(['?', '', '.', '!', '...']), random() < 0.5];
    return () => `${isTidy ? 'So' : 'so'} ${times(Math.ceil(random() * length), () => pick(WORDS)).join(' ')}${ending}`;
  };
}

const exchanges = (followUps, reply = REPLY) => followUps.flatMap((followUp) => [reply, followUp]);
const polite = (text) => `Thank you, that is helpful! Could you say ${text}`;

function people(count, followUps = 2) {
  const writer = writers('people');
  return times(count, (n) => ({ messages: chat(`About plant ${n}?`, ...exchanges(times(followUps, writer()))) }));
}

async function compare(conversations, rows) {
  const [own, human] = [await generatedFolder(conversations), await combinedFolder({ 'oasst1/train': rows })];
  return (await reportFolder(own.path, { compare: [human.path] })).realism[0];
}

function assertChance({ auc, range }) {
  assert.ok(Math.abs(auc - 0.5) < 0.08 && range[0] < 0.5 && range[1] > 0.5, `${auc} in ${range}`);
}

describe('telling our user turns from those of people', () => {
  it('computes the AUC with weights and ties', () => {
    const scored = [
      [true, 3, 1],
      [true, 1, 3],
      [false, 1, 1],
      [false, 2, 1],
    ].map(([isPositive, score, weight], n) => ({ conversation: String(n), isPositive, score, weight }));
    // Of the 8 weighted pairs, 2 are ranked correctly and 3 are tied.
    assert.equal(aucOf(placementsBy(scored, ({ score }) => score)).auc, 3.5 / 8);
  });

  it('names what gives polite users away, scores two halves of the people near 0.5, and repeats exactly', async () => {
    const writer = writers('persona');
    const ours = times(60, () => ({ turns: exchanges(times(2, writer()).map(polite)) }));
    const realism = await compare(ours, people(400));
    assert.ok(realism.auc > 0.99 && realism.range[0] > 0.9 && realism.range[0] < 0.99);
    const { ours: ourShare, theirs } = realism.giveaways.find(({ feature }) => feature === 'Says thanks');
    assert.deepEqual([ourShare, theirs], [1, 0]);
    assertChance(realism.halves);
    assert.deepEqual(realism.halves.giveaways, []);
    assert.match(realismText(realism).notes.at(-1), /^Two halves of oasst1, as a control: AUC 0\.[45]\d \(95% range/);
    assert.deepEqual(await compare(ours, people(400)), realism);
  });

  it('is not helped by openings, source messages, later turns or another language', async () => {
    const writer = writers('persona');
    const user = (content) => ({ role: 'user', content });
    const assistant = { role: 'assistant', content: REPLY };
    const logged = {
      role: 'assistant',
      content: 'That depends on what kind of plant it is, and on how warm the room where you keep it gets.',
    };
    const ours = times(300, (n) => {
      const write = writer();
      const rest = [assistant, user(write()), ...times(4, () => [assistant, user(polite(write()))]).flat()];
      return n % 2 === 0
        ? { history: [], turns: [user(polite('what the plant needs')), assistant, user(write()), ...rest] }
        : { history: [user('About a plant?'), logged, user(polite('more'))], turns: rest };
    });
    const germans = times(200, (n) => ({ messages: chat(`Pflanze ${n}?`, GERMAN_REPLY, 'Und 2 Töpfe — wozu; sag!') }));
    const realism = await compare(ours, [...people(300), ...germans]);
    assert.ok(Math.abs(realism.auc - 0.5) < 0.1, String(realism.auc));
    assert.deepEqual(realism.turns, { ours: 450, theirs: 600 });
  });

  it('counts the branches of one tree as one conversation, and their shared turns once', async () => {
    const branches = people(10, 1).flatMap(({ messages }) =>
      times(8, (n) => ({ messages: [...messages, ...chat('', `${REPLY} ${n}`).slice(1)] })),
    );
    const writer = writers('persona');
    const realism = await compare(
      times(40, () => ({ turns: exchanges(times(1, writer())) })),
      branches,
    );
    assert.deepEqual([realism.auc, realism.conversations.theirs, realism.turns.theirs], [null, 10, 10]);
    assert.match(realismText(realism).headline, /too few conversations/);
  });
});
