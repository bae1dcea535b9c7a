// These patterns only count and flag, so they may be looser than those that reject a turn.

export interface PhrasePatterns {
  thanks: string[];
  assistantLike: string[];
  refusal: string[];
  /** The start of "As an AI, I have no opinion", which declines without saying so. */
  aiDisclaimer: string[];
  /** Passing a request on to someone who can act on it, which is not a refusal. */
  handOver: string[];
  disowning: string[];
}

/** The languages, by ISO 639-3 code, that have patterns of every kind. */
export const READABLE_LANGUAGES = new Set(['eng', 'spa', 'por', 'fra', 'deu', 'ita', 'rus', 'cmn', 'jpn']);

export const ENGLISH: PhrasePatterns = {
  thanks: [
    String.raw`\bthanks\b(?! to\b)`,
    String.raw`\b(?:thank (?:you|u)|thx|tysm|much appreciated|appreciate (?:it|that|this|your|the|you))\b`,
  ],
  assistantLike: [
    String.raw`^\W{0,4}(?:certainly[!,]|(?:great|excellent) question\b|you're (?:very |so )?welcome\b)`,
    String.raw`^\W{0,4}(?:sure|of course|absolutely)[!,.] here(?:'s| is| are)\b`,
    String.raw`\bas an ai\b(?: language model| assistant|,)`,
    String.raw`\b(?:i hope (?:this|that) helps|i(?:'d| would) be (?:happy|glad) to (?:help|assist))\b`,
    String.raw`\b(?:how (?:can|may) i (?:help|assist) you|anything else i can (?:help|assist|do for you))\b`,
    String.raw`\b(?:let me know if you (?:need|have) any(?:thing)? (?:else|other|more|further)|feel free to (?:ask|reach out))\b`,
  ],
  refusal: [
    String.raw`\bi(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able) to) (?:help(?! but\b)|assist|provide(?! (?:a|an|the) (?:definitive|exact|precise))|comply|fulfil|do that|create|generate|write|share|support|engage)`,
    String.raw`\bi (?:must|have to) (?:respectfully )?(?:decline|refuse)\b`,
    String.raw`\bsorry,? but i (?:can't|cannot|won't)(?! \w+ enough)`,
  ],
  aiDisclaimer: [
    String.raw`\b(?:as|i'm|i am) (?:just |only )?(?:an ai|an artificial intelligence|a (?:large )?language model)\b[^.!?]{0,40}\b(?:do not|don't|cannot|can't|not able|unable|have no|lack|not capable)\b`,
  ],
  handOver: [
    String.raw`\b(?:i|we)(?:'ve| have|'ll| will|'m| am| can)?(?: now| already| just)? (?:pass|forward|escalat|transfer|connect|hand|rais|rout|flagg)\w* (?:it|this|that|you|your|the|a)\b`,
    String.raw`\blet me (?:pass|forward|escalate|transfer|connect)|\b(?:opened|created|filed|logged) a (?:support )?(?:ticket|case)\b`,
    String.raw`\b(?:has|have) been (?:passed|forwarded|escalated)|\b(?:agent|colleague|team|specialist) (?:will|can) `,
  ],
  disowning: [
    String.raw`\bthere(?:'s| has| (?:may|might|must) have| seems to have) been (?:a|some) (?:kind of |sort of )?mix.?up\b`,
    String.raw`\bi (?:didn't|did not|never) (?:actually )?(?:ask(?:ed)? (?:for |about )?(?:that|this|any of)|(?:send|sent|write|wrote) (?:that|this))\b`,
    String.raw`\b(?:that|this) (?:wasn't|was not|isn't|is not) my (?:question|message|request)\b`,
    String.raw`\b(?:wrong (?:chat|conversation|window)|meant for someone else|(?:sent|pasted) (?:that|this|it) by (?:mistake|accident))\b`,
  ],
};

/** Each list has a line for Spanish and Portuguese, one for French and Italian, one for German, and one for the rest. */
export const OTHER_LANGUAGES: PhrasePatterns = {
  thanks: [
    String.raw`\bgracias\b(?! a\b)|\bobrigad[oa]\b(?! a\b)`,
    String.raw`\bmerci\b|\bgrazie\b(?! a\b)`,
    String.raw`\bdanke|\bvielen dank\b`,
    'спасибо|благодарю|谢谢|謝謝|感谢|多谢|ありがとう',
  ],
  assistantLike: [
    '(?:excelente|buena|ótima|boa) p(?:regu|ergu)nta|espero que (?:esto|isso) (?:te )?a[yj]ude',
    "excellente question|ottima domanda|j'espère que cela (?:vous |t')aide|spero che (?:questo )?ti sia utile",
    'gute frage!|ich hoffe, das hilft|gern geschehen',
    'отличный вопрос|надеюсь, это поможет|希望.{0,8}对[您你]有所?帮助|不客气|どういたしまして',
  ],
  refusal: [
    String.raw`\b(?:no (?:te |le )?puedo|n[ãa]o posso) (?:te |lhe )?(?:a[yj]ud|proporcion|fornec|cumplir|atender|asistir|hacer eso|fazer isso|generar|gerar|crear|criar|escr[ie]|compart)`,
    String.raw`\bje ne (?:peux|suis) pas (?:en mesure d(?:e |'))?(?:vous |t')?(?:aider|fournir|répondre|faire cela|générer|créer|écrire|partager)|\bnon posso (?:aiutar|fornir|assister|soddisfare|farlo|generare|creare|scrivere)`,
    String.raw`\b(?:ich kann|kann ich)\b[^.!?,]{0,60}\b(?:nicht (?:weiter)?(?:helfen|behilflich|unterstützen|erfüllen|bereitstellen|erstellen|schreiben|tun)|keine \S+ (?:\S+ )?(?:geben|bereitstellen|liefern))`,
    'не могу (?:вам |тебе )?(?:с этим )?(?:помочь|предоставить|выполнить|создать|написать)|我(?:无法|無法|不能)(?:为[您你])?(?:协助|協助|帮|幫|提供|满足|完成|回答|生成)|(?:お手伝い|お答え|お応え|ご?提供|対応)(?:することは|は)?(?:できません|いたしかね|できかね)',
  ],
  aiDisclaimer: [
    String.raw`\bcomo (?:una? |uma? )?(?:ia|inteligencia artificial|inteligência artificial|modelo de l\w+)\b[^.!?]{0,40}\b(?:no|não) `,
    String.raw`\ben tant qu(?:'ia|'intelligence|e modèle)[^.!?]{0,40}\bje n|\b(?:come|in quanto) (?:ia|intelligenza artificiale|modello)\b[^.!?]{0,40}\bnon `,
    String.raw`\bals (?:ki|künstliche intelligenz|sprachmodell)\b[^.!?]{0,60}\b(?:nicht|kein)`,
    'как (?:ии|искусственный интеллект|языковая модель)[^.!?]{0,40} не |(?:作为|作為)一?[个個]?(?:人工智能|AI|语言模型)[^。]{0,20}(?:没有|沒有|无法|無法|不能)|AI(?:として|なので)[^。]{0,40}ません',
  ],
  handOver: [
    String.raw`\b(?:he|voy a|vou) (?:pasa|deriva|escala|transferi|encaminha|reenvia)|\b(?:encaminhei|transferi)\b`,
    String.raw`\b(?:j'ai|je vais) (?:transm|transfér)|\bho (?:inoltrato|passato|trasferito)`,
    String.raw`weitergeleitet|weitergegeben|\bleite\b[^.!?]{0,60}\bweiter\b|\bich verbinde\b`,
    'передал|передам|转交|转接|轉交|轉接|担当者に|おつなぎ',
  ],
  disowning: [
    String.raw`\bno (?:he )?pregunt(?:é|ado) (?:eso|esto)|\bnão perguntei isso|\b(?:chat equivocado|conversa errada)`,
    String.raw`\bje n'ai (?:pas|jamais) demandé (?:ça|cela)|\bmauvaise (?:conversation|fenêtre)|\bnon ho (?:mai )?chiesto questo|\bchat sbagliata`,
    String.raw`\bdas habe ich (?:gar )?(?:nicht|nie) (?:gefragt|geschrieben)|\bfalsche[rn]? chat`,
    'я (?:этого|об этом) не спрашивал|не тот чат|我没有?问(?:过)?这个|发错了|そんなことは?聞いて(?:い)?(?:ない|ません)|間違えて送',
  ],
};
