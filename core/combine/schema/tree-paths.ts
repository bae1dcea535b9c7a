/**
 * Walks forests. `nodes` is a query with `_file`, `_row`, `id`, `parent`, `node`, and `removed` (a reason, or null).
 * Each node comes back once, with `path` (the nodes from its root down to it), `is_leaf`, and `dropped`: a reason, if no
 * chain of kept nodes leads to it. A cycle has no root, so the walk never enters one.
 */
export function treePaths(nodes: string): string {
  return `
    WITH RECURSIVE
      nodes AS MATERIALIZED (
        SELECT *, row_number() OVER (PARTITION BY id ORDER BY _file, _row) > 1 AS is_repeat FROM (${nodes})),
      walk AS (
        SELECT id, parent, [node] AS path, removed IS NULL AS is_kept FROM nodes WHERE parent IS NULL AND NOT is_repeat
        UNION ALL
        SELECT child.id, child.parent, list_append(walk.path, child.node), walk.is_kept AND child.removed IS NULL
        FROM walk JOIN nodes child ON child.parent = walk.id AND NOT child.is_repeat)
    SELECT _file, _row, nodes.id, path, parents.id IS NULL AS is_leaf, CASE
        WHEN nodes.id IS NULL THEN NULL
        WHEN is_repeat THEN 'repeated message id'
        WHEN removed IS NOT NULL THEN removed
        WHEN path IS NULL THEN 'no path from a root'
        WHEN NOT is_kept THEN 'below a removed message' END AS dropped
    FROM nodes
      LEFT JOIN walk ON walk.id = nodes.id
      LEFT JOIN (SELECT DISTINCT parent AS id FROM walk WHERE is_kept) parents ON parents.id = nodes.id`;
}
