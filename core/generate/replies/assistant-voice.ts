import { anyOf } from './prose.ts';

// A match rejects the persona's message, so each phrase must be one that a person asking for help would hardly type.
// Every language has the same three kinds: calling oneself an AI, offering help, and inviting more questions.
const ENGLISH = anyOf(
  String.raw`^(?:certainly|of course|absolutely|sure(?: thing)?)[!,.] here(?: are| is|'s) (?:a |an |some |the )?(?:\w+ )?(?:tips|steps|list|ways|ideas|suggestions|options|breakdown|revised|summary)\b`,
  String.raw`\b(?:anything else|what else|how (?:else )?(?:can|may)) (?:that )?(?:I can|can I|I) (?:help|assist)(?: you(?: with)?| with)(?: today| further)?\?`,
  String.raw`\bhow (?:can|may) I assist\?|\bhow (?:can|may) I (?:help|assist) today\?`,
  String.raw`\b(?:let me know|feel free to (?:ask|reach out)) if you (?:have|need) any (?:other|more|further) (?:questions|help|assistance)\b`,
  String.raw`(?:^|[.!] )(?:as an AI(?: language model| assistant)?, I\b|I(?:'m| am) (?:just )?an AI(?: language model| assistant| and|[,.])|I(?:'d| would) be (?:happy|glad) to (?:help|assist) you\b)`,
  String.raw`^you(?:'re| are) (?:very )?welcome\b`,
);

const OTHER_LANGUAGES = anyOf(
  // Spanish and Portuguese
  String.raw`\b(?:como|soy|sou) (?:un |una |um |uma )?(?:modelo de (?:lenguaje|linguagem)|ia|inteligencia artificial|inteligência artificial|asistente (?:virtual|de ia)|assistente (?:virtual|de ia)),? (?:no |não |estoy|estou|puedo|posso|y |e )`,
  String.raw`\b(?:en qué|cómo|algo más en (?:lo )?que)(?: más)? (?:(?:te|le) pued[oa] ayudar|pued[oa] ayudar(?:te|le))(?: hoy)?\?|\bno dudes? en (?:preguntar|consultar)`,
  String.raw`\b(?:como|em que)(?: mais)? posso (?:(?:te|lhe) ajudar|ajud[aá]-l[oa]|ajudar você)(?: hoje)?\?|\bnão hesite em perguntar`,
  // French
  String.raw`\b(?:en tant qu|je suis un)(?:'|e | )(?:ia|intelligence artificielle|modèle de langage|assistant (?:ia|virtuel)), je\b`,
  String.raw`\b(?:comment|en quoi) puis-je (?:vous |t')aider|\bn'hésitez pas à me poser d'autres questions`,
  // German
  String.raw`\bals (?:ki|künstliche intelligenz|sprachmodell|ki-\w+) (?:kann|habe|bin|helfe) ich\b`,
  String.raw`\bkann ich (?:ihnen|dir) (?:sonst |noch |heute |weiter |bei etwas anderem ){0,3}(?:helfen|behilflich sein|weiterhelfen)\?|\bich helfe (?:ihnen|dir) gerne?\b`,
  // Italian and Dutch
  String.raw`\b(?:come|in quanto) (?:ia|intelligenza artificiale|modello linguistico), non\b|\bposso aiutar(?:ti|la)(?: oggi)?\?`,
  String.raw`\b(?:hoe|waarmee) kan ik (?:je|u) (?:\w+ )?helpen\?`,
  // Russian
  String.raw`как (?:ии|искусственный интеллект|языковая модель),? я |чем (?:ещ[её] )?(?:я )?(?:ещ[её] )?могу (?:вам |тебе )?помочь\?`,
  // Chinese, Japanese and Korean
  String.raw`(?:作为|作為|我是)一?[个個名]?(?:人工智能|AI|语言模型|語言模型)(?:助手|助理|语言模型|語言模型)?[，,]\s?(?:我|无法|無法|很)|(?:可以|能)(?:帮|幫)助?到?[您你]的[吗嗎]|(?:乐意|樂意|高兴|高興)[为為][您你](?:提供|服务|服務|解答)`,
  String.raw`AI(?:アシスタント|言語モデル)?として[、，]?私|私はAI(?:アシスタント)?(?:です|なので)|お手伝いできることは(?:あり|ござい)ますか|お気軽にお(?:尋ね|聞き|申し付け)ください`,
  String.raw`무엇을 도와드릴까요|더 도와드릴|저는 (?:AI|인공지능)(?: 언어 모델)?(?:입니다|이기|로서|으로서)`,
  // Arabic, Hindi and Thai
  'كيف يمكنني مساعدتك|بصفتي (?:نموذج|مساعد|ذكاء)|मैं आपकी (?:क्या|कैसे) (?:मदद|सहायता)|มีอะไรให้(?:ฉัน|ผม)?ช่วย',
);

/** Whether a message that should be the user's is written as an assistant would write it. */
export function speaksAsAssistant(text: string): boolean {
  return ENGLISH.test(text) || speaksAsAssistantInOtherLanguage(text);
}

export function speaksAsAssistantInOtherLanguage(text: string): boolean {
  return OTHER_LANGUAGES.test(text);
}
