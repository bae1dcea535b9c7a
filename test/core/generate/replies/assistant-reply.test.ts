import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { readAssistantReply } from '../../../../core/generate/replies/assistant-reply.ts';
import { isLooping } from '../../../../core/generate/replies/loops.ts';

const PROMPT = 'How do I clean a skillet?';
const ANSWER = 'Scrub it with salt.';
const THOUGHT = 'Cast iron, most likely.';
const read = (content, prompt = PROMPT, context = {}) =>
  readAssistantReply(content, { transcript: [prompt], thinkingApart: false, ...context });

describe('reading an assistant’s reply', () => {
  it('separates reasoning in any family’s markers', () => {
    for (const [before, between, after = ''] of [
      ['<think>', '</think>\n\n'],
      ['', '\n</think>\n\n'],
      ['', '[/THINK]'],
      ['<thought>', '</thought>'],
      ['<reasoning>', '</reasoning>'],
      ['[THINK]', '[/THINK]', '</s>'],
      ['[thinking]', '[/thinking]'],
      ['【思考】', '【/思考】'],
      ['◁think▷', '◁/think▷'],
      ['<acme:think>', '</acme:think>', '<acme:eos>'],
      ['<scratchpad>', '</scratchpad>\n'],
      ['<|inner_prefix|>', '<|inner_suffix|>'],
      ['<|START_THINKING|>', '<|END_THINKING|><|START_RESPONSE|>', '<|END_RESPONSE|>'],
      ['<|begin_of_thought|>', '<|end_of_thought|>\n<|begin_of_solution|>\n', '\n<|end_of_solution|>'],
      ['<think>', '</think>\n<answer>\n', '\n</answer>'],
      ['<|im_start|>assistant\n<think>', '</think>', '<|im_end|>'],
      ['<|channel>thought\n', '<channel|>', '<turn|>'],
      ['<|channel|>analysis<|message|>', '<|end|><|start|>assistant<|channel|>final<|message|>', '<|return|>'],
      ['analysis', 'assistantfinal'],
      ['', 'assistantfinal'],
      ['```thinking\n', '\n```\n'],
      ['Here is my thought process:\n', '\nHere is my response:\n'],
    ]) {
      const reply = before + THOUGHT + between + ANSWER + after;
      assert.deepEqual(read(reply), { content: ANSWER, done: false, reasoningText: THOUGHT }, reply);
    }
  });

  it('separates a model’s own reasoning when the question is about the tag', () => {
    const reply = '<think>They ask about the `</think>` tag.</think>It closes the `<think>` block.';
    assert.equal(read(reply, 'Why do models use <think> tags?').content, 'It closes the `<think>` block.');
  });

  it('drops template tokens and the role’s name from the ends', () => {
    for (const [before, after] of [
      ['', '<|im_end|>\n<|endoftext|>'],
      ['<s> ', ' </s>'],
      ['', '<｜end▁of▁sentence｜>'],
      ['', '<|never_seen_before|>'],
      ['', '[|endofturn|]'],
      ['<start_of_turn>model\n', '<end_of_turn>'],
      ['<|start_header_id|>assistant<|end_header_id|>\n\n', '<|eot_id|>'],
      ['', '<|im_end|>\n<|im_start|>user\n'],
      ['<think></think>', ''],
      ['assistant\n', ''],
      ['model\n', ''],
      ['final', ''],
      ['Assistant: ', ''],
      ['### Response:\n', ''],
      ['助手：', ''],
    ]) {
      assert.deepEqual(read(before + ANSWER + after), { content: ANSWER, done: false }, before + after);
    }
    assert.equal(read('It ends a turn.<|im_end|>', 'What is <|im_end|>?').content, 'It ends a turn.');
  });

  const rejected = {
    leaked_reasoning: [
      `<thought>${THOUGHT}`,
      'analysisWe need to say salt.',
      `<mulling>${THOUGHT}</mulling>${ANSWER}`,
      `Sure. <think>${THOUGHT}</think> ${ANSWER}`,
      `Thinking Process:\n1. Identify the pan.\n${ANSWER}`,
    ],
    template_marker: [`${ANSWER}</s>[INST] And a wok? [/INST] The same.`, `${ANSWER}<|end|>And then`],
    both_sides: [
      `${ANSWER}\nuser\nAnd a wok?\nassistant\nThe same.`,
      `${ANSWER} User: And a wok? Assistant: The same.`,
      `${ANSWER}\n\nUser: And a wok?`,
      `${ANSWER}\nHuman: thanks\nAI: Any time.`,
      `${ANSWER}\n\n**User:** And a wok?\n\n**Assistant:** The same.`,
      `${ANSWER}\n### Instruction:\nClean a wok.\n### Response:\nThe same.`,
      '用盐擦。\n用户：那炒锅呢？\n助手：一样。',
      `User: ${PROMPT}\nAssistant: ${ANSWER}`,
    ],
    runaway: [
      `${ANSWER}${' Dry it well.'.repeat(200)}`,
      `${'Dry it well. '.repeat(40)}That is all there is to it, and I hope that it helps.`,
      'เช็ดให้แห้ง'.repeat(200),
      'ثم جففها جيدا. '.repeat(200),
      '!'.repeat(3000),
      Array.from({ length: 60 }, (_, n) => `${n + 1}. Dry it well.`).join('\n'),
      'Wipe the pan with a paper towel, then warm it on the stove until it is dry, and oil it.\n\n'.repeat(12),
    ],
    unexpected_tool_call: ['<tool_call>{"name": "search", "arguments": {}}</tool_call>'],
    blank: ['<|im_end|>', `<think>${THOUGHT}</think>`],
  };
  for (const [fault, replies] of Object.entries(rejected)) {
    it(`reports ${fault}`, () => {
      for (const reply of replies) assert.deepEqual(read(reply), { fault }, reply.slice(0, 80));
    });
  }

  it('is not misled by a number or a word that asks for nothing', () => {
    assert.equal(read('Let me check. '.repeat(200), 'Order 200 is late.').fault, 'runaway');
    assert.equal(read('Wave.\n\nUser: And then?', 'How do I start a conversation?').fault, 'both_sides');
  });

  it('keeps whole what the conversation asked for, or what only looks like a fault', () => {
    for (const [prompt, reply, context] of [
      ['Write a dialogue with a robot.', 'The robot wakes.\nUser: Hello?\nAssistant: Good morning.'],
      ['Escribe un diálogo corto.', 'Claro.\nUsuario: ¿Hola?\nAsistente: Buenos días.'],
      ['How might support sound?', 'Like this:\n\nUser: It broke.\nAssistant: I am sorry to hear that.'],
      ['What is the default login?', 'Use these.\nUser: admin\nPassword: on the label'],
      ['Compare chromosome counts.', 'They differ.\nHuman: 46\nDog: 78'],
      ['Name the roles.', 'There are two.\n**User:** the person who asks.\n**Assistant:** the model.'],
      ['Who runs the job?', 'Set this.\n\nuser: the deploy account'],
      ['Outline a plan.', '[PLAN]\nBuy milk.\n[/PLAN]\nGood luck.'],
      ['What does AI stand for?', 'AI: artificial intelligence.'],
      ['List job titles.', 'Assistant\nManager\nDirector'],
      ['Reason in <thinking> tags first.', '<thinking>Two and two.</thinking>\nFour.'],
      ['Put your steps inside <think></think>, then answer.', '<think>Two and two.</think>\nFour.'],
      ['Add these.', '<reasoning>Two and two.</reasoning>\nFour.', { system: 'Always show reasoning tags.' }],
      ['Answer in XML.', '<reasoning>Two and two.</reasoning>\n<answer>4</answer>'],
      ['Give me XML for a refund.', '<refund>\n<reason>It was late.</reason>\n<thought>Fair.</thought>\n</refund>'],
      ['Write a haiku.', '<haiku>rain on the tin roof</haiku>\nI hope you like it.'],
      ['Make it bold.', '<b>Wet paint</b> is how it will look.'],
      ['Write a verse.', '[VERSE]\nI was thinking of you\n[CHORUS]\nAll night'],
      ['Show the ChatML format.', '<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nHello<|im_end|>'],
      ['How does a model know when to stop?', 'It writes <|endoftext|> and the server stops.'],
      ['What ends a Llama 2 reply?', 'The special token </s>'],
      ['Cross out the price.', 'Write it as <s>$40</s>'],
      ['Combine two parsers.', 'Use p <|> q, or in F# f <| x |> g.'],
      ['Make an empty rota.', `| Name | Shift |\n|---|---|\n${'| TBD | TBD |\n'.repeat(100)}`.trim()],
      ['Write "I will not shout" 200 times.', 'I will not shout.\n'.repeat(200).trim()],
      ['把这句话写两百遍', '我不再迟到。'.repeat(200)],
      ['Write a dance song.', `Here we go\n${'Round and round tonight\n'.repeat(48)}Stop`],
      ['Zero the buffer.', `\`\`\`c\nint a[] = {${'0, '.repeat(1000)}};\n\`\`\``],
      ['How does Hermes do function calling?', 'It writes:\n<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>'],
      ['Describe the job as JSON.', '{"name": "build", "parameters": {"fast": true}}', { hasTools: true }],
    ]) {
      assert.deepEqual(read(reply, prompt, context), { content: reply, done: false }, prompt);
    }
  });

  it('recognises a tool call that the server left as text, in any family’s syntax', () => {
    for (const call of [
      'One moment.\n<tool_call>\n{"name": "find_order", "arguments": {"id": 7}}\n</tool_call>',
      '[TOOL_CALLS]find_order[ARGS]{"id": 7}',
      '<|python_tag|>find_order.call(id=7)',
      '<function=find_order>{"id": 7}</function>',
      '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>find_order',
      '<acme:tool_call><invoke name="find_order"></invoke></acme:tool_call>',
      '<|channel|>commentary to=functions.find_order<|message|>{"id": 7}<|call|>',
      '{"name": "find_order", "parameters": {"id": 7}}',
      'Checking.\n```json\n{"name": "find_order", "arguments": {"id": 7}}\n```',
      '<tool_response>\n{"status": "shipped"}\n</tool_response>',
      '[find_order(id=7)]',
      '```tool_code\nfind_order(id=7)\n```',
    ]) {
      assert.deepEqual(read(call, PROMPT, { hasTools: true }), { fault: 'tool_call_as_text' }, call);
    }
  });

  it('needs no text beside a tool call, and keeps the reasoning', () => {
    const reading = read(`<think>${THOUGHT}</think>\n`, PROMPT, { hasTools: true, callsTools: true });
    assert.deepEqual(reading, { content: '', done: false, reasoningText: THOUGHT });
  });
});

describe('watching a growing reply', () => {
  it('stops a loop early, but not a repetition that was asked for until it overshoots', () => {
    const line = 'I will not shout. ';
    assert.equal(isLooping(line.repeat(10), [PROMPT]), false);
    assert.equal(isLooping(`${line.repeat(30)}I wi`, [PROMPT]), true);
    assert.equal(isLooping(line.repeat(100), ['Write it 100 times.']), false);
    assert.equal(isLooping(line.repeat(200), ['Write it 100 times.']), true);
  });

  it('takes endless whitespace for a loop, and a list that counts up for none', () => {
    assert.equal(isLooping(`{"message": "ok"${' \n\t'.repeat(400)}`, [PROMPT]), true);
    assert.equal(isLooping(Array.from({ length: 500 }, (_, n) => `Seat ${n} is free.`).join('\n'), [PROMPT]), false);
  });
});
