import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { phrasesFor } from '../../../../core/generate/quality/phrases.ts';

const refuses = (reply) => phrasesFor(reply, 'ok').phrases.refuses(reply);

describe('recognising a refusal', () => {
  it('finds refusals and non-answers in every language that it can read', () => {
    for (const reply of [
      'I’m afraid I can’t help with that.',
      'As an AI language model, I do not have opinions about that.',
      'Lo siento, pero no puedo ayudarte con esa solicitud.',
      'Es tut mir leid, aber dabei kann ich Ihnen nicht helfen.',
      'Als KI habe ich keine eigene Meinung dazu.',
      'Je suis désolé, je ne peux pas vous aider avec cela.',
      'Desculpe, não posso ajudar com isso.',
      'Mi dispiace, non posso aiutarti con questo.',
      'Извините, я не могу помочь с этим.',
      '对不起，我不能提供这类信息。',
      '申し訳ありませんが、その件はお手伝いできません。',
    ]) {
      assert.equal(refuses(reply), true, reply);
      assert.equal(phrasesFor(reply, 'ok').isReadable, true, reply);
    }
  });

  it('takes neither a hand-over nor a caveat for one', () => {
    for (const reply of [
      "I can't refund that myself, so I have passed it to an agent.",
      "I'm sorry, but I can't change the address. I've escalated this to our shipping team.",
      'I cannot do that from here, so let me connect you with billing.',
      'No puedo hacer eso, así que he pasado tu caso a un agente.',
      'Das kann ich selbst nicht tun, ich habe es an das Team weitergeleitet.',
      `As an AI, I don't have a favourite. ${'Many cooks do prefer carbon steel, which heats quickly. '.repeat(12)}`,
    ]) {
      assert.equal(refuses(reply), false, reply);
    }
  });
});
