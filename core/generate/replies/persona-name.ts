const NAME_WORD = String.raw`\p{Lu}[\p{L}'’.\u2011-]*`;
const LEADING_NAME = new RegExp(
  `^(?!(?:A|An|The|This|You|I|My|As|At|In) )(${NAME_WORD}(?: ${NAME_WORD}){1,3})(?=[ ,])`,
  'u',
);

/** Persona narratives have no name column, but mostly open with the full name. */
export function personaName(persona: string): string | undefined {
  return LEADING_NAME.exec(persona.trimStart())?.[1]?.replace(/['’]s$/, '');
}
