// Starts `nnc lsp` for .nn files.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const server = { command: workspace.getConfiguration("nnc").get("path"), args: ["lsp"] };
  const client = new LanguageClient("nnc", server, { documentSelector: [{ language: "nn" }] });
  context.subscriptions.push(client);
  return client.start();
};
