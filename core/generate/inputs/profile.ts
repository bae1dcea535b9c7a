/** A usable row of the persona source. */
export interface Persona {
  /** Its place among the usable rows, from 0. */
  ordinal: number;
  matchKey: string | null;
  personaId: string;
  persona: string;
  age: number | null;
  sex: string | null;
  occupation: string | null;
  education: string | null;
  city: string | null;
  state: string | null;
  hobbies: string | null;
  skills: string | null;
}

/** A few lines that set a voice. More detail adds little variety, and tempts the model to recite it. */
export function profileOf(persona: Persona): string {
  const spaced = (code: string | null): string | undefined => code?.replaceAll('_', ' ');
  const facts = {
    Age: persona.age?.toString(),
    Sex: persona.sex,
    Occupation: spaced(persona.occupation),
    Education: spaced(persona.education),
    Home: [persona.city, persona.state].filter(Boolean).join(', '),
    Interests: persona.hobbies,
    Skills: persona.skills,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? [`${label}: ${value}`] : []));
  return [persona.persona, ...lines].join('\n');
}
