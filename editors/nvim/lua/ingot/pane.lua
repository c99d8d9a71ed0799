-- The side pane: a scratch buffer with the listing of the function at the cursor. The server lays out its rows.

local api = vim.api

local M = {}

---@class ingot.Side What is left out comes from the settings.
---@field target? string
---@field compiler? 'ingot'|'gc'
---@field state? 'beforeEdit'|'builtInRules' Other code than the present.

---@class ingot.Row
---@field kind 'title'|'warning'|'source'|'mark'|'instruction'
---@field text string
---@field line? integer
---@field rules? integer[][] Places in the listing's `rules`, from 0: for the row's instruction, or for each of its two.
---@field split? integer The column at which the second instruction starts.
---@field meanings? integer[] Places in the listing's `meanings`, as for the rules.
---@field share? number Of the profile, from 0 to 1.
---@field changed? boolean

---@class ingot.Listing
---@field stale boolean
---@field rows ingot.Row[]
---@field rules lsp.Location[]
---@field meanings? string[]

---@type any Neovim's annotations know only the standard methods.
local PANE_REQUEST = 'ingot/pane'
local CONTENT_MODIFIED = -32801
--- A row with this much of the profile stands out.
local HOT_SHARE = 0.03
local GROUPS = { title = 'Title', warning = 'DiagnosticWarn', source = 'Comment', mark = 'DiagnosticWarn' }

local kinds, links = api.nvim_create_namespace('ingot.kinds'), api.nvim_create_namespace('ingot.links')
local buffer = -1
--- The Go buffer that is shown, the window that it was last in, and the line from 0.
local source = { buffer = -1, window = -1, line = 0 }
---@type ingot.Listing
local listing = { stale = false, rows = {}, rules = {} }
---@type ingot.Side[]
local sides = {}
---@type 'code'|'loops'
local view = 'code'
--- The client that owes an answer, and whether anything has happened since it was asked.
---@type vim.lsp.Client?
local asked
local is_outdated = false

---@return integer? window
local function window()
  return api.nvim_buf_is_valid(buffer) and vim.fn.win_findbuf(buffer)[1] or nil
end

local function unlink()
  for _, own in ipairs({ buffer, source.buffer }) do
    if api.nvim_buf_is_loaded(own) then
      api.nvim_buf_clear_namespace(own, links, 0, -1)
    end
  end
end

--- Lights up the source's line and its rows, and scrolls to them unless the cursor is in the pane.
local function link()
  unlink()
  local pane, first = window(), nil
  if not pane then
    return
  end
  for number, row in ipairs(listing.rows) do
    if row.line == source.line then
      first = first or number
      api.nvim_buf_set_extmark(buffer, links, number - 1, 0, { line_hl_group = 'IngotLinked' })
    end
  end
  if pane == api.nvim_get_current_win() and api.nvim_buf_is_loaded(source.buffer) then
    api.nvim_buf_set_extmark(source.buffer, links, source.line, 0, { line_hl_group = 'IngotLinked', strict = false })
  elseif first then
    api.nvim_win_set_cursor(pane, { first, 0 })
  end
end

---@param new ingot.Listing
local function show(new)
  if not window() then
    return
  end
  listing = new
  local texts = {}
  for number, row in ipairs(listing.rows) do
    texts[number] = row.text
  end
  vim.bo[buffer].modifiable = true
  api.nvim_buf_set_lines(buffer, 0, -1, false, texts)
  vim.bo[buffer].modifiable = false
  api.nvim_buf_clear_namespace(buffer, kinds, 0, -1)
  for number, row in ipairs(listing.rows) do
    local group = listing.stale and row.line and 'NonText' or row.changed and 'DiffChange' or GROUPS[row.kind]
    api.nvim_buf_set_extmark(buffer, kinds, number - 1, 0, { end_col = #row.text, hl_group = group })
    if row.kind == 'instruction' and (row.share or 0) >= HOT_SHARE then
      api.nvim_buf_set_extmark(buffer, kinds, number - 1, 0, { end_col = 6, hl_group = 'DiagnosticError' })
    end
  end
  link()
end

---@param text string
local function notice(text)
  show({ stale = false, rows = { { kind = 'warning', text = (text:gsub('%s+', ' ')) } }, rules = {} })
end

--- Asks for the listing again. One request is under way at a time; whatever happens meanwhile leads to one more.
function M.update()
  is_outdated = true
  if not window() or asked and not asked:is_stopped() then
    return
  end
  asked = api.nvim_buf_is_loaded(source.buffer) and vim.lsp.get_clients({ name = 'ingot', bufnr = source.buffer })[1]
    or nil
  if not asked then
    return notice('Put the cursor in a Go file that ingot is attached to.')
  end
  is_outdated = false
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(source.buffer) },
    position = { line = source.line, character = 0 },
    sides = sides,
    view = view,
  }
  asked:request(PANE_REQUEST, params, function(failure, answer)
    asked = nil
    if not failure then
      show(answer)
    elseif failure.code ~= CONTENT_MODIFIED then
      notice(failure.message)
    end
    if is_outdated then
      M.update()
    end
  end, source.buffer)
end

local function follow_cursor()
  local current, line = api.nvim_get_current_buf(), api.nvim_win_get_cursor(0)[1] - 1
  if current == buffer then
    local row = listing.rows[line + 1]
    source.line = row and row.line or source.line
    if api.nvim_win_is_valid(source.window) and api.nvim_win_get_buf(source.window) == source.buffer then
      api.nvim_win_set_cursor(source.window, { math.min(source.line + 1, api.nvim_buf_line_count(source.buffer)), 0 })
    end
    link()
  elseif vim.bo[current].filetype == 'go' then
    local has_moved = current ~= source.buffer or line ~= source.line
    unlink()
    source = { buffer = current, window = api.nvim_get_current_win(), line = line }
    if has_moved then
      M.update()
    else
      link()
    end
  end
end

--- The row at the cursor, and which of its instructions that is in, from 1.
---@return ingot.Row, integer
local function at_cursor()
  local number, column = unpack(api.nvim_win_get_cursor(0))
  local row = listing.rows[number] or { kind = 'title', text = '' }
  return row, row.split and column >= row.split and 2 or 1
end

local function explain()
  local row, side = at_cursor()
  local index = (row.meanings or {})[side]
  local meaning = type(index) == 'number' and (listing.meanings or {})[index + 1]
  vim.lsp.util.open_floating_preview({ meaning or 'There is nothing to say of this.' }, 'plaintext', {})
end

--- Opens the rule that chose the instruction at the cursor. If others had a part, all go in the quickfix list.
local function go_to_rules()
  local places, row, side = {}, at_cursor()
  for _, index in ipairs((row.rules or {})[side] or {}) do
    table.insert(places, listing.rules[index + 1])
  end
  if #places == 0 then
    return vim.notify('ingot: no rule made this')
  end
  if #places > 1 then
    -- One at a time, or Neovim would sort them.
    local items = vim.tbl_map(function(place)
      return vim.lsp.util.locations_to_items({ place }, 'utf-8')[1]
    end, places)
    vim.fn.setqflist({}, ' ', { title = 'ingot: rules', items = items })
  end
  if api.nvim_win_is_valid(source.window) then
    api.nvim_set_current_win(source.window)
  end
  if vim.fn.bufwinid(vim.uri_to_bufnr(places[1].uri)) == -1 then
    vim.cmd.split()
  end
  vim.lsp.util.show_document(places[1], 'utf-8', { reuse_win = true, focus = true })
end

local function create()
  buffer = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buffer, 'ingot://assembly')
  -- The rows quote the source, whose comments must not become settings here.
  vim.bo[buffer].modeline = false
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].undolevels = -1
  vim.bo[buffer].filetype = 'ingot_asm'
  api.nvim_set_hl(0, 'IngotLinked', { link = 'CursorLine', default = true })
  vim.keymap.set('n', 'gd', go_to_rules, { buffer = buffer, desc = 'Go to the rules of this instruction' })
  vim.keymap.set('n', '<C-]>', go_to_rules, { buffer = buffer, desc = 'Go to the rules of this instruction' })
  vim.keymap.set('n', 'K', explain, { buffer = buffer, desc = 'Say what this instruction does' })
  vim.keymap.set('n', 'q', M.toggle, { buffer = buffer, desc = 'Close the pane' })

  local group = api.nvim_create_augroup('ingot.pane', {})
  api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'BufEnter' }, { group = group, callback = follow_cursor })
  api.nvim_create_autocmd('LspNotify', {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if client and client.name == 'ingot' and vim.startswith(event.data.method, 'textDocument/did') then
        M.update()
      end
    end,
  })
  api.nvim_create_autocmd('BufWipeout', {
    group = group,
    buffer = buffer,
    callback = function()
      unlink()
      api.nvim_del_augroup_by_id(group)
    end,
  })

  local pane = api.nvim_open_win(buffer, false, { split = 'right', win = -1 })
  for name, value in pairs({ number = false, relativenumber = false, wrap = false, list = false, signcolumn = 'no' }) do
    api.nvim_set_option_value(name, value, { win = pane, scope = 'local' })
  end
end

function M.open()
  if not window() then
    create()
  end
  follow_cursor()
  M.update()
end

function M.toggle()
  if window() then
    api.nvim_buf_delete(buffer, { force = true })
  else
    M.open()
  end
end

---@param chosen ingot.Side[]
function M.compare(chosen)
  sides, view = chosen, 'code'
  M.open()
end

function M.toggle_loops()
  view = view == 'loops' and 'code' or 'loops'
  M.open()
end

return M
