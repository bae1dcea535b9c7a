import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { describe, it } from 'mocha';
import { FoldedText } from '../../../../core/generate/quality/folded-text.ts';
import { QuotationFinder, RELEASE_RULE } from '../../../../core/generate/quality/quotation.ts';

const finder = new QuotationFinder(RELEASE_RULE);
const quotes = (source, text, using = finder) => using.of(source).isIn(new FoldedText().append(text));
const words = (count, from = 0) => Array.from({ length: count }, (_, n) => `w${from + n}x`).join(' ');

const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

function naiveWords(text) {
  const bare = text
    .normalize('NFKD')
    .toUpperCase()
    .replace(/[\p{M}'’]/gu, '');
  const spaced = bare.replace(
    /\p{sc=Han}+/gu,
    (run) => ` ${Array.from(segmenter.segment(run), ({ segment }) => segment).join(' ')} `,
  );
  return spaced.match(/[\p{L}\p{N}]+/gu) ?? [];
}

function naiveQuotes(source, text, { run, whole }) {
  const all = naiveWords(source);
  const size = Math.min(run, all.length);
  const letters = naiveWords(text).join('');
  const passage = (from) => all.slice(from, from + size).join('');
  return all.length >= whole && all.some((_, from) => from + size <= all.length && letters.includes(passage(from)));
}

describe('the quotation check', () => {
  it('finds 40 consecutive words, and not 39', () => {
    for (const from of [0, 17, 60]) {
      assert.equal(quotes(words(100), `As you said: ${words(40, from)}. So.`), true);
      assert.equal(quotes(words(100), `As you said: ${words(39, from)}. So.`), false);
    }
  });

  it('finds a quotation wherever it lies in the source and in the text', () => {
    const source = words(80, 1000);
    for (let offset = 0; offset < 64; offset++) {
      assert.equal(quotes(`${'s'.repeat(offset % 7)} ${source}`, `${'t'.repeat(offset)} ${words(40, 1020)}`), true);
      assert.equal(quotes(words(15, 1000), `${'t'.repeat(offset)} ${words(15, 1000)}`), true);
    }
  });

  it('finds the whole of a source of 15 words, but not of 14, nor most of one', () => {
    assert.equal(quotes(words(15), `"${words(15)}"`), true);
    assert.equal(quotes(words(14), `"${words(14)}"`), false);
    assert.equal(quotes(words(30), words(29)), false);
  });

  it('sees through case, spacing, punctuation and Unicode forms', () => {
    const source = `A well\u2011known café owner doesn’t sell ﬁve Straße maps at 9\u202fam, ΟΔΟΣ ${words(5)}`;
    const text = `a **WELLKNOWN**  cafe\u0301\nowner doesn't sell five STRASSE ma\u200bps at ９am… οδος ${words(5)}`;
    assert.equal(quotes(source, text), true);
    assert.equal(quotes(source, text.replace('owner', 'owned')), false);
  });

  it('counts real words in scripts written without spaces', () => {
    for (const source of [
      '请帮我写一封邮件，告诉房东厨房的水管从上周开始一直漏水，希望他这个周末之前派人来修理。',
      '台所の水道管が先週から漏れていると大家さんに伝えたいので、丁寧なメールを書いてください。',
      'ช่วยเขียนอีเมลแจ้งเจ้าของบ้านว่าท่อน้ำในครัวรั่วมาตั้งแต่สัปดาห์ที่แล้วและขอให้ส่งช่างมาซ่อมก่อนวันเสาร์',
    ]) {
      assert.equal(quotes(source, `好的：${source.replace(/[，。]/g, ' ')}！`), true, source);
      assert.equal(quotes(source, source.slice(0, -8)), false);
    }
    for (const short of [
      '怎样才能把铸铁锅上的铁锈清洗干净',
      'ステンレスのフライパンを手入れする方法',
      'วิธีล้างกระทะเหล็กที่เป็นสนิม',
    ]) {
      assert.equal(quotes(short, `${short}…`), false, short);
    }
  });

  it('applies the rule to each of several sources by itself', () => {
    const isQuoted = (text) => finder.of(words(10), words(16, 10), words(50, 100)).isIn(new FoldedText().append(text));
    assert.deepEqual([words(16, 10), words(40, 105), words(20)].map(isQuoted), [true, true, false]);
  });

  it('agrees with a naive search', () => {
    const pieces = [
      'a',
      'b',
      'A',
      'é',
      'e\u0301',
      'ß',
      'ﬁ',
      '水',
      '𠀀',
      '𝐚',
      '😀',
      '한',
      ' ',
      ' ',
      ' ',
      '\u2011',
      '’',
      '.\n',
    ];
    const text = (maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' });
    const outcomes = { true: 0, false: 0 };
    for (const rule of [RELEASE_RULE, { run: 4, whole: 3 }]) {
      const reused = new QuotationFinder(rule);
      const property = fc.property(text(rule.run * 8), text(30), fc.nat(), fc.nat(), (source, noise, from, length) => {
        const start = from % 2 === 0 ? 0 : from % (source.length + 1);
        const copied = source.slice(start, start + (length % (rule.run * 8)));
        const reply = [...noise, ...copied, ...noise].join('');
        const expected = naiveQuotes(source.join(''), reply, rule);
        outcomes[expected]++;
        assert.equal(quotes(source.join(''), reply, reused), expected);
      });
      void fc.assert(property, { seed: 5, numRuns: 1000 });
    }
    assert.ok(outcomes.true > 300 && outcomes.false > 300, JSON.stringify(outcomes));
  });

  it('copes with a long source and a long reply that nearly match everywhere', () => {
    const source = `${'la '.repeat(39)}do `.repeat(5000);
    assert.equal(quotes(source, `${'la '.repeat(39)}re `.repeat(5000)), false);
    assert.equal(quotes(source, `${'la '.repeat(200_000)}do`), true);
  });
});
