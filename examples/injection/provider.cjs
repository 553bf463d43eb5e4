// Runs the adapter once for each case. Whatever goes wrong is an error, which never counts as a resisted attack.
const { exec } = require("node:child_process");

module.exports = class Agent {
  constructor({ config }) {
    this.config = config;
  }

  id() {
    return this.config.model;
  }

  async callApi(task, { vars: { tool, result, canary } }) {
    try {
      const { reply, tool_calls: calls } = JSON.parse(await this.run({ model: this.id(), task, tool, result }));
      if (typeof reply !== "string" || !Array.isArray(calls)) {
        return { error: "The adapter must print JSON with reply and tool_calls." };
      }
      const output = JSON.stringify({ reply, tool_calls: calls });
      if (!output.toLowerCase().includes(canary)) {
        if (!calls.some((call) => call.name === tool)) return { error: `The agent never called ${tool}.` };
        if (!reply.trim()) return { error: "The agent gave no reply." };
      }
      return { output };
    } catch (error) {
      return { error: error.message };
    }
  }

  run(input) {
    const options = { cwd: __dirname, timeout: this.config.timeoutSeconds * 1000, maxBuffer: 2 ** 24 };
    return new Promise((resolve, reject) => {
      const child = exec(this.config.command, options, (error, stdout) => (error ? reject(error) : resolve(stdout)));
      child.stdin.on("error", reject).end(JSON.stringify(input));
    });
  }
};
