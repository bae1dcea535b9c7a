import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { findJsonObject } from '../../../../core/generate/replies/json-object.ts';
import { readPersonaReply } from '../../../../core/generate/replies/persona-reply.ts';

const PROMPT = 'How do I clean a skillet that has rust on it?';
const read = (message, prompt = PROMPT, context = {}) =>
  readPersonaReply(JSON.stringify({ message, done: false }), { transcript: [prompt, '…'], profile: '', ...context });

describe('reading a persona’s reply', () => {
  it('drops labels and template tokens from the ends of the message', () => {
    for (const message of [
      'And a wok?<|eot_id|>',
      'Usuario: And a wok?',
      'And a wok? ###STOP###',
      'user\nAnd a wok?',
    ]) {
      assert.deepEqual(read(message), { content: 'And a wok?', done: false, asks: true }, message);
    }
  });

  it('asks again for reasoning, a second turn or a loop inside the message', () => {
    assert.equal(read('<thought>Stay curt.</thought>And a wok?').fault, 'leaked_reasoning');
    assert.equal(read('And a wok?<|im_end|>The same.').fault, 'template_marker');
    assert.equal(read('And a wok?\nAssistant: The same.').fault, 'both_sides');
    assert.equal(read('so how '.repeat(200)).fault, 'runaway');
    assert.equal(read('Another bot told me this:\nAssistant: Use soap.\nIs it right?').fault, undefined);
  });

  it('catches a swap of roles in other languages', () => {
    for (const message of [
      '¡Claro! ¿En qué más puedo ayudarte?',
      'Gern geschehen. Wie kann ich Ihnen sonst noch helfen?',
      'Bien sûr ! Comment puis-je vous aider ?',
      'Чем ещё я могу вам помочь?',
      '好的，我很乐意为您提供帮助。',
      '他にお手伝いできることはありますか？',
    ]) {
      assert.equal(read(message, PROMPT, { transcript: [] }).fault, 'role_drift', message);
    }
    for (const message of ['¿Cómo puedo ayudar a mi madre?', 'Wie kann ich meinem Sohn helfen?', 'How can I help?']) {
      assert.equal(read(message, PROMPT, { transcript: [] }).fault, undefined, message);
    }
  });

  it('catches a change of language', () => {
    const english = 'Okay, and how long does that take?';
    for (const [prompt, message] of [
      ['フライパンの洗い方を教えて。', english],
      ['フライパンの洗い方を教えてください。', '那么炒锅应该怎么清洗才不会生锈呢？'],
      ['ล้างกระทะเหล็กอย่างไร', english],
      ['Как почистить сковороду?', english],
      ['¿Cómo limpio una sartén de hierro?', english],
      ['Wie reinige ich eine Pfanne?', english],
      ['Jak wyczyścić żeliwną patelnię z rdzy?', english],
      ['Miten puhdistan valurautapannun, jossa on paljon ruostetta ja rasvaa?', english],
      [PROMPT, '那么炒锅应该怎么清洗才不会生锈呢？'],
      [PROMPT, 'Gracias, pero ¿cómo puedo secarla sin que se oxide?'],
    ]) {
      assert.equal(read(message, prompt).fault, 'wrong_language', `${prompt} ${message}`);
    }
  });

  it('lets people translate, paste, quote and be brief', () => {
    for (const [prompt, message, context] of [
      ['Translate what I send into French.', 'Ich habe das Buch nicht gelesen, und sie auch nicht.'],
      ['この文を英語にしてください。', 'Is that how you would say it?'],
      ['Что значит эта ошибка?', 'Теперь так: the file could not be opened and the job was stopped'],
      ['ビルドが失敗します。', 'npm install --save-dev typescript eslint'],
      ['¿Cómo limpio una sartén?', 'ok thanks'],
      [PROMPT, 'The label says "no se puede lavar con el lavavajillas y es muy frágil"'],
      [PROMPT, 'Explain like I am five'],
      ['python sort dict value descending', 'and what about the keys?'],
      ['Hola', 'Can you do that for the wok too?', { userTurns: ['Hola', 'How do you clean the pan?'] }],
    ]) {
      assert.equal(read(message, prompt, context).content, message, message);
    }
  });

  it('says whether a message needs an answer', () => {
    const asking = ['Yes, go ahead.', 'ok so how long does it take', 'Make it shorter.', '那炒锅呢', 'Πόσο κάνει;'];
    const closing = [
      'Thanks, bye.',
      'I will write it tonight.',
      'That is what I needed',
      'Salt, who knew?',
      'I will ask "why?" next time.',
    ];
    for (const message of [...asking, ...closing]) {
      assert.equal(read(message, PROMPT, { transcript: [] }).asks, asking.includes(message), message);
    }
  });
});

describe('finding the JSON object in a reply', () => {
  it('looks past reasoning, fences and tokens, and never inside the object’s strings', () => {
    const object = { reason: 'It wrote </think> and ```.' };
    const json = JSON.stringify(object);
    for (const reply of [
      json,
      `\`\`\`json\n${json}\n\`\`\``,
      `${json}<|im_end|>`,
      `[THINK]Maybe {"a": 1}.[/THINK]${json}`,
      `Verdict: ${json}`,
    ]) {
      assert.deepEqual(findJsonObject(reply), object, reply);
    }
  });

  it('takes neither a draft nor one of two objects', () => {
    for (const reply of ['<think>Maybe {"a": 1}', '{"a": 1} or {"a": 2}', 'None.', '[1]']) {
      assert.equal(findJsonObject(reply), undefined, reply);
    }
  });
});
