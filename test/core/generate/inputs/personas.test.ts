import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { profileOf } from '../../../../core/generate/inputs/profile.ts';
import { assertRefused, readPersonas, sha256 } from '../../../support/inputs.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';

const fromRows = (rows, minAge = 18) => readPersonas(scratch({ 'p.jsonl': jsonLines(rows) }), 'p.jsonl', minAge);

describe('loadPersonas', () => {
  it('needs only the persona, one a line', async () => {
    const { rows } = await readPersonas(scratch({ 'p.txt': 'A baker.\nA baker.\n' }), 'p.txt');
    const absent = [
      'age',
      'sex',
      'occupation',
      'education',
      'city',
      'state',
      'hobbies',
      'skills',
      'details',
      'matchKey',
    ];
    const nulls = Object.fromEntries(absent.map((name) => [name, null]));
    assert.deepEqual(rows, [{ ordinal: 0, personaId: sha256('A baker.'), persona: 'A baker.', ...nulls }]);
  });

  it("reads Nemotron's columns, preferring lists to paragraphs", async () => {
    const facts = { persona: 'A pilot.', age: 40, sex: 'Female', occupation: 'pilot', city: 'Ely', state: 'NV' };
    const row = {
      uuid: '00ab',
      professional_persona: 'She flies.',
      zipcode: '00000',
      ...facts,
      education_level: 'graduate',
      hobbies_and_interests: 'She has many.',
      hobbies_and_interests_list: ['a', 'b', 'c', 'd', 'e', 'f'],
      skills_and_expertise_list: ['Flying'],
    };
    assert.deepEqual((await fromRows([row])).rows, [
      {
        ordinal: 0,
        personaId: '00ab',
        ...facts,
        education: 'graduate',
        hobbies: 'a, b, c, d, e',
        skills: 'Flying',
        details: null,
        matchKey: null,
      },
    ]);
  });

  it('makes short text of lists, in any notation, and of text', async () => {
    const cases = [
      [['chess', null, ' ', 'café '], 'chess, café'],
      ['["chess", "caf\\u00e9"]', 'chess, café'],
      [`['chess, by post', "kids' books", 'it\\'s "go"']`, `chess, by post, kids' books, it's "go"`],
      [' chess; go ', 'chess; go'],
      ['[none yet] maybe chess', '[none yet] maybe chess'],
      ['word '.repeat(100), `${'word '.repeat(60).trim()}…`],
      ['[]', null],
      ['', null],
    ];
    const { rows } = await fromRows(cases.map(([interests], index) => ({ persona: `P${index}`, interests })));
    assert.deepEqual(
      rows.map((row) => row.hobbies),
      cases.map(([, expected]) => expected),
    );
  });

  it('makes no persona of a totals row or a code fence', async () => {
    const files = {
      'totals.csv': 'persona,age\nA baker.,30\nTotal eclipse chaser.,41\nTotal,71\n',
      'fenced.csv': '```csv\npersona,age\nA baker.,30\nTotal eclipse chaser.,41\n```\n',
      'fenced.txt': '```\nA baker.\nTotal eclipse chaser.\n```\n',
    };
    for (const name of Object.keys(files)) {
      const { rows } = await readPersonas(scratch(files), name);
      assert.deepEqual(
        rows.map((row) => row.persona),
        ['A baker.', 'Total eclipse chaser.'],
        name,
      );
    }
  });

  it('leaves out those under minAge, numbering the rest densely', async () => {
    const people = [0, '17.9', 18, '', ' 34.0', null].map((age, uuid) => ({ uuid, persona: `P${uuid}`, age }));
    const { rows, count, tooYoung } = await fromRows(people);
    assert.deepEqual({ count, tooYoung }, { count: 4, tooYoung: 2 });
    assert.deepEqual(
      rows.map((row) => `${row.ordinal} ${row.personaId} ${row.age}`),
      ['0 2 18', '1 3 null', '2 4 34', '3 5 null'],
    );
    assert.equal((await fromRows(people, 0)).count, 6);
  });

  it('reads ages as spreadsheets and surveys write them', async () => {
    const ages = {
      'n/a': null,
      NaN: null,
      '#N/A': null,
      '4.5E+01': 45,
      '45,5': 45,
      '45 years': 45,
      '25-34': 25,
      '65+': 65,
      '４５': 45,
    };
    const { rows } = await fromRows(Object.keys(ages).map((age) => ({ persona: age, age })));
    assert.deepEqual(Object.fromEntries(rows.map((row) => [row.persona, row.age])), ages);
  });

  it('puts other columns in the profile, and keeps people apart who differ only in them', async () => {
    const folder = scratch({ 'p.csv': 'ID,Bio,age,Home_Town\n1,Terse.,30,Ayr\n2,Terse.,30,Rye\n3,Terse.,30,Rye\n' });
    const { rows, notes } = await readPersonas(folder, 'p.csv', 18, { column: 'bio' });
    assert.deepEqual(rows.map(profileOf), ['Terse.\nAge: 30\nHome town: Ayr', 'Terse.\nAge: 30\nHome town: Rye']);
    assert.equal(rows[0].personaId, sha256('Terse.'));
    assert.match(notes.join(), /includes its "Home_Town"/);
  });

  it('describes people by their attributes only if the file has no descriptions', async () => {
    const people = [
      { persona_id: 7, age: 52, gender: 'male' },
      { persona_id: 8, age: 12, gender: 'male' },
    ];
    const { rows } = await fromRows(people);
    assert.deepEqual(
      rows.map((row) => [row.personaId, profileOf(row)]),
      [['7', 'Age: 52\nGender: male']],
    );
    assert.deepEqual((await fromRows([...people, { persona: 'A vet.' }])).rows.map(profileOf), ['A vet.']);
  });

  it('makes text of a description that is a list or an object', async () => {
    const cells = [['I row.', 'I sing.'], "['I ski.', 'I knit, badly.']", { job: 'vet', pets: 2 }, '["Quoted" words'];
    const { rows } = await fromRows(cells.map((persona) => ({ persona })));
    assert.deepEqual(
      rows.map((row) => row.persona),
      ['I row. I sing.', 'I ski. I knit, badly.', 'job: vet\npets: 2', cells[3]],
    );
    assert.equal(rows[0].personaId, sha256(JSON.stringify(cells[0])));
  });

  it('refuses an age that it cannot compare, rather than let a child through', () =>
    assertRefused(fromRows([{ persona: 'A pupil.', age: 'nine' }]), /"nine" in row 1 of p\.jsonl/));

  it('says why no persona is left', async () => {
    await assertRefused(fromRows([{ persona: 'A pupil.', age: 9 }]), /under 18.*personas\.minAge/);
    await assertRefused(fromRows([{ persona: ' ' }]), /holds no personas/);
    await assertRefused(fromRows([{ bio: 'A pupil.' }]), /no column "persona".*"bio".*personas\.column/);
  });
});
