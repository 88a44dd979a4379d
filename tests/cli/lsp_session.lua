-- Edits the current file through Neovim's own client, and writes what it was shown to seen.json.
local seen = {}
local buffer = vim.api.nvim_get_current_buf()
local client = vim.lsp.start_client({
  name = "nnc",
  cmd = { os.getenv("NNC"), "lsp" },
  flags = { debounce_text_changes = 0 },
  on_exit = function(status) seen.status = status end,
})
vim.lsp.buf_attach_client(buffer, client)

local function shown_with(words)
  local shown
  vim.wait(120000, function()
    shown = vim.diagnostic.get(buffer)
    return string.find(vim.inspect(shown), words, 1, true) ~= nil
  end)
  return vim.tbl_map(function(one) return { one.lnum, one.col, one.severity, one.message } end, shown)
end

local function ask(method, line, character)
  local place = {
    textDocument = vim.lsp.util.make_text_document_params(),
    position = { line = line, character = character },
  }
  return vim.lsp.buf_request_sync(buffer, "textDocument/" .. method, place, 120000)[client].result or false
end

seen.opened = shown_with("proved")
seen.own_hover = ask("hover", 2, 5)
seen.library_hover = ask("hover", 4, 6)
seen.no_hover = ask("hover", 1, 0)
seen.library = ask("definition", 4, 6)
seen.parameter = ask("definition", 4, 16)
seen.imported = ask("definition", 4, 21)
vim.api.nvim_buf_set_lines(buffer, -1, -1, false, { 'let s = "😀" ++ )' })
seen.broken = shown_with("')'")
seen.completions = vim.tbl_map(function(item) return item.label end, ask("completion", 4, 6))
vim.api.nvim_buf_set_lines(buffer, -2, -1, false, { "net g = relu(2) @ relu(3)" })
seen.mistyped = shown_with("inputs")
vim.lsp.stop_client(client)
vim.wait(120000, function() return seen.status ~= nil end)
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
