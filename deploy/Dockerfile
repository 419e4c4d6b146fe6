# For your own project: one with raincheck among its dependencies, a package-lock.json, and tasks.ts.
# Checked without a container engine, so no image has been built from it.
FROM node:24-bookworm AS install
WORKDIR /app
# A dependency that is a tarball has to be here before the install.
COPY package.json package-lock.json raincheck-*.tgz ./
RUN npm ci --omit=dev

FROM node:24-bookworm-slim
ENV NODE_ENV=production RAINCHECK_HOST=0.0.0.0
WORKDIR /app
RUN mkdir .raincheck && chown node .raincheck
# Keep node_modules, .env and .raincheck out of this with a .dockerignore.
COPY . .
COPY --from=install /app/node_modules node_modules
USER node
EXPOSE 7246
# Not through npx or a shell, so that SIGTERM reaches it.
ENTRYPOINT ["node_modules/.bin/raincheck"]
CMD ["serve", "tasks.ts"]
