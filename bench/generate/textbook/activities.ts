import { appendFile } from 'node:fs/promises';
import OpenAI from 'openai';

export interface Opening {
  prompt_id: string;
  prompt: string;
  profile: string;
}

export interface Message {
  role: 'user' | 'assistant';
  content: string;
  done?: boolean;
}

const client = new OpenAI({ apiKey: 'none' });

async function complete(messages: Message[]): Promise<string> {
  const completion = await client.chat.completions.create({ model: 'simulator', messages });
  return completion.choices[0]?.message.content ?? '';
}

export const activities = {
  async assistantTurn(messages: Message[]): Promise<Message> {
    return { role: 'assistant', content: await complete(messages.map(({ role, content }) => ({ role, content }))) };
  },
  async personaTurn(messages: Message[], profile: string): Promise<Message> {
    const flipped = messages.map(({ role, content }): Message => {
      if (role === 'user') return { role: 'assistant', content: JSON.stringify({ message: content, done: false }) };
      return { role: 'user', content: `The assistant said:\n${content}\nAnswer in JSON.` };
    });
    const instructions = `You are the person below. Answer with JSON: {"message", "done"}.\n\n${profile}`;
    const { message, done } = JSON.parse(await complete([{ role: 'user', content: instructions }, ...flipped]));
    return { role: 'user', content: message, done };
  },
  async doneCheck(messages: Message[]): Promise<boolean> {
    return messages.at(-1)?.done === true || messages.length >= 20;
  },
  async saveConversation(id: string, messages: Message[]): Promise<void> {
    await appendFile('rows.jsonl', `${JSON.stringify({ id, messages })}\n`);
  },
};
