const readBlock = (id) => JSON.parse(document.getElementById(id).textContent);

/** The run's figures and settings, as core/outputs/report/write-report.ts lays them out. */
export const data = readBlock('data');

/** The conversations whose text is on the page, as core/outputs/report/sample.ts lays them out. */
export const conversations = readBlock('conversations');

export const marksByName = new Map(data.marks.map((mark) => [mark.name, mark]));
