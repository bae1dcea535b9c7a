import { Models } from '../../../core/model/models.ts';
import { startSimulator } from '../../../core/model/simulator/simulator.ts';

export const started = [];
export const closeServers = () => Promise.all(started.splice(0).map((server) => server.close()));
export const simulator = async (options = {}) =>
  started[started.push(await startSimulator({ replyBytes: 50, ...options })) - 1];

export const modelsAt = (url, { env = {}, options = {} } = {}) =>
  new Models({ env: { OPENAI_BASE_URL: url, ...env }, backoffMs: 2, ...options });
export const ask = (models, text, request = {}, options = {}) =>
  models.call(
    { model: 'm', maxTokens: 16_384, messages: [{ role: 'user', content: text }], ...request },
    { endpoint: 'default', onSpend: () => {}, ...options },
  );
export const askMany = (models, count) =>
  Promise.all(Array.from({ length: count }, (_, n) => ask(models, `Question ${n}`)));

export const refusal = (status, error) => ({ status, body: { error } });
export const completionOf = (content) => ({
  choices: [{ message: { role: 'assistant', content }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 10, completion_tokens: 5 },
});
