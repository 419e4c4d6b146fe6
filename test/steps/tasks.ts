export * from './child-tasks.js';
export * from './crash-tasks.js';
export * from './transaction-tasks.js';
export * from './wait-tasks.js';
