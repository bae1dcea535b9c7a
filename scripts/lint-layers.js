// An oxlint plugin that keeps imports pointing one way, so that no folders can form a cycle.
import { dirname, relative, resolve } from 'node:path';

/** A folder may import only from itself and from the folders listed after it. */
const LAYERS = [
  'client/cli.ts',
  'client/commands',
  'client',
  'worker',
  'workflows',
  'activities',
  'core/outputs/calibrate',
  'core/outputs/publish',
  'core/outputs/export',
  'core/outputs/enrich',
  'core/outputs/report',
  'core/generate/release',
  'core/generate/quality',
  'core/generate/run',
  'core/generate/inputs',
  'core/generate/ledger',
  'core/generate/self-play',
  'core/generate/replies',
  'core/generate/tools',
  'core/generate/job',
  'core/combine',
  'core/combine/declarations',
  'core/combine/raw',
  'core/combine/schema',
  'core/model/simulator',
  'core/model',
  'core/model/capacity',
  'core/storage/release',
  'core/storage/hub',
  'core/storage/text',
  'core/storage/tables',
  'core/storage/folder',
  'core',
  'temporal-config',
];

/** A file's layer is its folder, unless the file is listed by itself, as the program's entry point is. */
function layerOf(path) {
  const file = relative(resolve(import.meta.dirname, '..'), path);
  return LAYERS.includes(file) ? file : dirname(file);
}

function create(context) {
  const folder = layerOf(context.filename);
  function checkImport({ source }) {
    if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
    const imported = layerOf(resolve(dirname(context.filename), source.value));
    if (LAYERS.includes(folder) && LAYERS.indexOf(imported) >= LAYERS.indexOf(folder)) return;
    context.report({
      node: source,
      message: `${folder} may not import from ${imported}. The order of folders is in scripts/lint-layers.js.`,
    });
  }
  return {
    ImportDeclaration: checkImport,
    ImportExpression: checkImport,
    ExportNamedDeclaration: checkImport,
    ExportAllDeclaration: checkImport,
  };
}

export default { meta: { name: 'layers' }, rules: { 'one-way': { create } } };
