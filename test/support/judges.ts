/** The material that a request shows the judge. It throws unless that is one line of JSON. */
export const materialOf = (body) => JSON.parse(/^The material:\n(.*)$/m.exec(body.messages.at(-1).content)[1]);

/**
 * An `intercept` that plays the judge. `decide` gets the material and the request's body, and gives an answer without
 * its reason, or the reply's whole text. `answered` collects the material of each call that got a reply.
 */
export function judgeThat(decide) {
  const answered = [];
  async function intercept({ role, body }) {
    if (role !== 'judge') return undefined;
    const material = materialOf(body);
    const answer = await decide(material, body);
    answered.push(material);
    const content = typeof answer === 'string' ? answer : JSON.stringify({ reason: 'I read it.', ...answer });
    const usage = { prompt_tokens: Math.ceil(JSON.stringify(body.messages).length / 4), completion_tokens: 20 };
    return { body: { choices: [{ message: { content }, finish_reason: 'stop' }], usage } };
  }
  return { intercept, answered };
}

/** An answer that gives every criterion of a request the same score. */
export function allScores(body, score) {
  const names = body.response_format.json_schema.schema.properties.scores.required;
  return { scores: Object.fromEntries(names.map((name) => [name, score])) };
}

/** A judge with no position bias, which prefers the reply whose text has the higher `merit`. */
export const prefers =
  (merit) =>
  ({ first_reply, second_reply }) => {
    const [first, second] = [merit(first_reply.content), merit(second_reply.content)];
    return { better: first === second ? 'tie' : first > second ? 'first' : 'second' };
  };

export const alwaysFirst = () => ({ better: 'first' });
