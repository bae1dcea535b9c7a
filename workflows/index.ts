export { combineDatasets } from './combine-datasets.ts';
export { conversation } from './conversation.ts';
export { generateDataset } from './generate-dataset.ts';
export { partition } from './partition.ts';
