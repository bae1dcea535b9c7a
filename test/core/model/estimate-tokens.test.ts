import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { estimateTokens } from '../../../core/model/estimate-tokens.ts';

describe('the estimate of tokens', () => {
  // Each text has its count under OpenAI's o200k_base tokenizer.
  const texts = {
    English: ['Put the kettle on, and let the tea steep for a few minutes before you pour it into the cups.', 22],
    Chinese: ['先把水烧开，让茶叶泡上几分钟，然后再慢慢倒进杯子里给客人喝。', 26],
    Japanese: ['まずお湯を沸かして、お茶を数分蒸らしてから、ゆっくり湯のみに注いでください。', 33],
    Hindi: ['पहले पानी उबालें, फिर चाय को कुछ मिनट तक भीगने दें और उसके बाद कप में डालें।', 26],
    code: ['for (let i = 0; i < xs.length; i++) { sum += xs[i] * 0.25; }', 28],
  };
  for (const [name, [text, tokens]] of Object.entries(texts)) {
    it(`is near the truth for ${name}`, () => {
      const ratio = estimateTokens(text) / tokens;
      assert.ok(ratio > 0.75 && ratio < 1.35, `${ratio} times the true count`);
    });
  }
});
