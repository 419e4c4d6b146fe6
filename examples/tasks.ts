/** Every example's tasks, as `npm start` serves them. */
export * from './bank/tasks.js';
export * from './chat/tasks.js';
export * from './orders/tasks.js';
export * from './site-report/tasks.js';
