import { element, scrolling } from './dom.js';

// Links, images, HTML, entities and backslashes stay as they were typed. Nothing in a message is then live or hidden,
// and a reviewer sees the address that a model wrote.
const parser = markdownit({ html: false }).disable(['link', 'image', 'autolink', 'reference', 'entity', 'escape']);

export const plainText = (text) => element('p', { className: 'plain' }, text);
export const codeBlock = (text) => element('pre', { dir: 'ltr' }, text);

/** Builds elements from the parser's tokens, so that no HTML string is ever made from a message. */
export function markdown(text) {
  const root = element('div', { className: 'markdown' });
  appendTokens(root, parser.parse(text, {}));
  return root;
}

function appendTokens(root, tokens) {
  const open = [root];
  for (const token of tokens) {
    if (token.nesting === -1) open.pop();
    else if (token.type === 'inline') appendTokens(open.at(-1), token.children);
    else if (token.nesting === 0) open.at(-1).append(leafOf(token));
    else {
      const node = containerOf(token);
      open.at(-1).append(token.tag === 'table' ? scrolling(node) : node);
      open.push(node);
    }
  }
}

function containerOf(token) {
  const node = element(token.tag, {});
  // `dir=auto` skips children that have a `dir`, so only the outermost block gets one. The style sheet does the rest.
  if (token.block && token.level === 0) node.dir = 'auto';
  if (token.attrGet('start') !== null) node.start = token.attrGet('start');
  node.style.textAlign = token.attrGet('style')?.replace('text-align:', '') ?? '';
  return node;
}

function leafOf({ type, content }) {
  if (type === 'fence' || type === 'code_block') return codeBlock(content);
  if (type === 'code_inline') return element('code', { dir: 'ltr' }, content);
  if (type === 'hr') return element('hr', {});
  return type === 'softbreak' || type === 'hardbreak' ? '\n' : content;
}
