import { proxyActivities } from '@temporalio/workflow';
import type { activities, Message, Opening } from './activities.ts';

const { assistantTurn, personaTurn, doneCheck, saveConversation } = proxyActivities<typeof activities>({
  startToCloseTimeout: '2 minutes',
});

export async function conversation(opening: Opening): Promise<void> {
  const messages: Message[] = [{ role: 'user', content: opening.prompt }];
  do {
    messages.push(await (messages.length % 2 ? assistantTurn(messages) : personaTurn(messages, opening.profile)));
  } while (!(await doneCheck(messages)));
  await saveConversation(opening.prompt_id, messages);
}
