import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { packagePath } from '../../package.ts';

/** The page's own modules. Each comes after those that it imports. */
const MODULES = [
  'data.js',
  'dom.js',
  'chart.js',
  'overview.js',
  'search.js',
  'markdown.js',
  'message.js',
  'conversation.js',
  'view.js',
  'filter.js',
  'picks.js',
  'pick-actions.js',
  'list.js',
  'review.js',
];
const STYLES = ['page.css', 'review.css', 'conversation.css'];

const readAsset = (name: string): Promise<string> => readFile(packagePath('assets', 'report', name), 'utf8');

/**
 * One HTML file that needs no network. All outside text is in two JSON blocks, which the page's scripts only ever put
 * in text nodes. The content security policy lets no other script run and nothing load.
 */
export async function renderPage(data: unknown, conversationsJson: string): Promise<string> {
  const libraries = await readLibraries();
  // An inline module cannot import another, so they are joined into one, in which they share their top-level names.
  const program = (await Promise.all(MODULES.map(readAsset))).join('\n').replaceAll(/^import [^;]+;$/gm, '');
  const style = (await Promise.all(STYLES.map(readAsset))).join('\n');
  const allow = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;
  const jsonBlock = (id: string, json: string): string =>
    `<script type="application/json" id="${id}">${json.replaceAll('<', '\\u003c')}</script>`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${[...libraries, program].map(allow).join(' ')}; style-src ${allow(style)}">
<title>Colloquy report</title>
<style>${style}</style>
</head>
<body>
${await readAsset('body.html')}
${jsonBlock('data', JSON.stringify(data))}
${jsonBlock('conversations', conversationsJson)}
${libraries.map((library) => `<script>${library}</script>`).join('\n')}
<script type="module">${program}</script>
</body>
</html>
`;
}

function readLibraries(): Promise<string[]> {
  const { resolve } = createRequire(import.meta.url);
  // Chart.js does not list its browser build among its exports.
  const paths = [join(dirname(resolve('chart.js')), 'chart.umd.min.js'), resolve('markdown-it/browser')];
  return Promise.all(
    paths.map(async (path) => (await readFile(path, 'utf8')).replace(/^\/\/# sourceMappingURL=.*$/m, '')),
  );
}
