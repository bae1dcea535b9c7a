/** A usable row of the persona source. */
export interface Persona {
  /** Its place among the usable rows, from 0. */
  ordinal: number;
  /** Its values of the columns of `personas.match`, in lower case. */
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
  /** The source's other columns, as lines such as `Language: German`. */
  details: string | null;
}

/** Describes a persona to the model that plays it. It is short, because a model tends to recite a long profile. */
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
  // A persona that was built from attributes alone already states its age.
  const stated = persona.persona.split('\n');
  return [persona.persona, ...lines.filter((line) => !stated.includes(line)), persona.details]
    .filter(Boolean)
    .join('\n');
}
