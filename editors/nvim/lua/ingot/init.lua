-- Sets up ingot's language server and its commands. docs/editors.md in ingot's repository describes them.

local pane = require('ingot.pane')

local M = {}

---@class ingot.Settings
---@field targets? string[]
---@field tags? string[]
---@field compiler? 'ingot'|'gc'|'both'
---@field rules? string|string[]
---@field profile? string
---@field cpu? string
---@field typeErrors? boolean
---@field instructionHints? boolean
---@field markHints? boolean
---@field codeLens? boolean

---@class ingot.Options
---@field cmd? string[]
---@field settings? ingot.Settings

---@type ingot.Settings
local settings = {}

--- Changes settings. They take effect at once.
---@param changes ingot.Settings
function M.configure(changes)
  for name, value in pairs(changes) do
    settings[name] = value
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ingot' })) do
    client:notify('workspace/didChangeConfiguration', { settings = { ingot = settings } })
  end
  pane.update()
end

--- All that the server can compile for.
---@return string[]
local function targets()
  local client = vim.lsp.get_clients({ name = 'ingot' })[1]
  return client and vim.tbl_get(client.server_capabilities, 'experimental', 'ingotTargets') or {}
end

--- Defines a command that takes one of some choices, and asks for it if none is given.
---@param name string
---@param prompt string
---@param choices fun(): string[]
---@param act fun(choice: string)
local function picker(name, prompt, choices, act)
  vim.api.nvim_create_user_command(name, function(call)
    if call.args ~= '' then
      return act(call.args)
    end
    vim.ui.select(choices(), { prompt = prompt }, function(choice)
      if choice then
        act(choice)
      end
    end)
  end, {
    desc = prompt,
    nargs = '?',
    complete = function(typed)
      return vim.tbl_filter(function(choice)
        return vim.startswith(choice, typed)
      end, choices())
    end,
  })
end

---@param choice string
local function compare(choice)
  ---@type table<string, ingot.Side[]>
  local special = {
    gc = { { compiler = 'ingot' }, { compiler = 'gc' } },
    edit = { { state = 'beforeEdit' }, vim.empty_dict() },
    rules = { { compiler = 'ingot', state = 'builtInRules' }, { compiler = 'ingot' } },
    nothing = { vim.empty_dict() },
  }
  pane.compare(special[choice] or { vim.empty_dict(), { target = choice } })
end

---@param call vim.api.keyset.create_user_command.command_args
local function load_profile(call)
  local arguments = call.args ~= '' and { vim.fs.abspath(vim.fs.normalize(call.args)) } or {}
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ingot' })) do
    client:exec_cmd({ title = 'Load the profile', command = 'ingot.loadProfile', arguments = arguments })
  end
end

--- Other programs have `.rules` files too, so one counts only if it looks like ingot's or is still without rules.
---@param buffer integer
---@return string?
local function rules_filetype(_, buffer)
  for _, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, 200, false)) do
    if line:match('%S') and not line:match('^%s*//') then
      return (line:match('^%(') or line:match('^macro ') or line:match('=>')) and 'ingot_rules' or nil
    end
  end
  return 'ingot_rules'
end

---@param buffer integer
local function attach(_, buffer)
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  vim.lsp.codelens.enable(true, { bufnr = buffer })
  pane.update()
end

---@param options? ingot.Options
function M.setup(options)
  options = options or {}
  M.configure(options.settings or {})
  vim.filetype.add({ pattern = { ['.*%.rules'] = rules_filetype } })
  vim.lsp.config('ingot', {
    cmd = options.cmd or { 'ingot', 'lsp' },
    filetypes = { 'go', 'asm', 'ingot_rules' },
    root_dir = function(buffer, start)
      local root = vim.fs.root(buffer, { 'go.work', 'go.mod' })
      -- Other languages have `.s` files too.
      if root or vim.bo[buffer].filetype ~= 'asm' then
        start(root)
      end
    end,
    -- One server sees all buffers, so an edit in one reaches the others.
    reuse_client = function(client)
      return client.name == 'ingot' and not client:is_stopped()
    end,
    flags = { debounce_text_changes = 0 },
    capabilities = { experimental = { ingotPane = true } },
    on_init = function(client)
      client:notify('workspace/didChangeConfiguration', { settings = { ingot = settings } })
    end,
    on_attach = attach,
    on_exit = vim.schedule_wrap(pane.update),
    handlers = { ['ingot/changed'] = pane.update },
    commands = {
      ['ingot.showAssembly'] = function(command)
        local position = command.arguments[2] --[[@as lsp.Position]]
        vim.api.nvim_win_set_cursor(0, { position.line + 1, 0 })
        pane.open()
      end,
    },
  })
  vim.lsp.enable('ingot')

  vim.api.nvim_create_user_command('IngotAssembly', pane.toggle, { desc = 'Open or close the assembly pane' })
  vim.api.nvim_create_user_command('IngotLoops', pane.toggle_loops, { desc = 'Show or leave the loop view' })
  vim.api.nvim_create_user_command('IngotProfile', load_profile, {
    desc = 'Load a CPU profile, or drop it',
    nargs = '?',
    complete = 'file',
  })
  picker('IngotTarget', 'Target', targets, function(target)
    M.configure({ targets = { target } })
  end)
  picker('IngotCompare', 'Compare with', function()
    return vim.list_extend({ 'gc', 'edit', 'rules', 'nothing' }, targets())
  end, compare)
end

return M
