-- Types into a real, headless Neovim that has the plugin. Run it with `nvim --clean -l`; INGOT names the command.
-- Each step goes on where the last one ended.

local SOURCE = [[
package hot

func Mix(a, b uint64) uint64 {
	x := a ^ b
	return x*x + b
}

func Sum(table []uint32, keys []byte) uint32 {
	var sum uint32
	for _, k := range keys {
		sum += table[k] // 😀 vim: set tabstop=3:
	}
	return sum
}
]]

local BENCHMARK = [[
package hot

import "testing"

var sum, table, keys = Sum, make([]uint32, 256), make([]byte, 4096)

func BenchmarkSum(b *testing.B) {
	for range b.N {
		sum(table, keys)
	}
}]]

-- Only there so that a failure ends.
local PATIENCE_MS = 120000

local plugin = vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0])))
local project = vim.fn.tempname()
vim.fn.mkdir(project .. '/rules', 'p')
vim.fn.writefile({ 'module hot', '', 'go 1.26' }, project .. '/go.mod')
vim.fn.writefile(vim.split(vim.trim(SOURCE):gsub('\n', '\r\n') .. '\r', '\n'), project .. '/hot.go')

vim.fn.writefile(vim.split(BENCHMARK, '\n'), project .. '/hot_test.go')

local editor = vim.fn.jobstart({
  vim.v.progpath,
  '--clean',
  '--embed',
  '--headless',
  '-n',
  '--cmd',
  'set runtimepath^=' .. vim.fn.fnameescape(plugin),
}, { rpc = true, cwd = project, env = { XDG_STATE_HOME = project } })

--- Runs Lua in the editor.
---@param code string
---@return any
local function run(code, ...)
  return vim.rpcrequest(editor, 'nvim_exec_lua', code, { ... })
end

---@param keys string
local function press(keys)
  vim.rpcrequest(editor, 'nvim_input', keys)
end

--- Waits until the text that a Lua expression has in the editor matches a Lua pattern.
---@param expression string
---@param pattern string
local function expect(expression, pattern)
  local found = ''
  local matches = vim.wait(PATIENCE_MS, function()
    found = tostring(run('return ' .. expression))
    return found:match(pattern) ~= nil
  end, 30)
  assert(
    matches,
    ('%s does not match %s:\n%s\n%s'):format(expression, pattern, found, run('return vim.fn.execute("messages")'))
  )
end

---@param name string
---@param body fun()
local function step(name, body)
  body()
  assert(run('return vim.v.errmsg') == '', run('return vim.v.errmsg'))
  io.write('ok: ', name, '\n')
end

run(
  [[
  require('ingot').setup({ cmd = { ..., 'lsp' }, settings = { targets = { 'amd64' } } })
  local function joined(items, describe) return table.concat(vim.tbl_map(describe, items), '\n') end
  function Text(name) return table.concat(vim.fn.getbufline(name, 1, '$'), '\n') end
  function Pane() return Text('ingot://assembly') end
  function Linked(name)
    local marks = vim.api.nvim_buf_get_extmarks(vim.fn.bufnr(name), vim.api.nvim_create_namespace('ingot.links'), 0, -1, {})
    return joined(marks, function(mark) return vim.fn.getbufoneline(name, mark[2] + 1) end)
  end
  function Hints()
    return joined(vim.lsp.inlay_hint.get({ bufnr = vim.fn.bufnr('hot.go') }), function(it)
      return ('%d:%d %s'):format(it.inlay_hint.position.line + 1, it.inlay_hint.position.character, it.inlay_hint.label)
    end)
  end
  function Lenses() return joined(vim.lsp.codelens.get({ bufnr = 0 }), function(it) return it.lens.command.title end) end
  function Problems() return joined(vim.diagnostic.get(0), function(it) return it.message end) end
  function Floats()
    local floats = vim.tbl_filter(function(it) return vim.api.nvim_win_get_config(it).relative ~= '' end, vim.api.nvim_list_wins())
    return joined(floats, function(it) return Text(vim.api.nvim_win_get_buf(it)) end)
  end
  function Click(title)
    local lenses = vim.tbl_filter(function(it) return it.lens.command.title == title end, vim.lsp.codelens.get({ bufnr = 0 }))
    vim.lsp.get_clients({ name = 'ingot' })[1]:exec_cmd(lenses[1].lens.command)
  end
  function Act(title)
    vim.lsp.buf.code_action({ apply = true, filter = function(action) return vim.startswith(action.title, title) end })
  end
]],
  vim.env.INGOT or 'ingot'
)

step('hints, marks, lenses and hover appear', function()
  press(':edit hot.go<CR>')
  expect('Hints()', '4:11 XORQ.*11:45 ⚑ bounds check')
  expect('Lenses()', 'amd64/v1: %d+ bytes, frame 0')
  press('4GK')
  expect('Floats()', '4831%x%x +XORQ.*amd64%.rules:%d+')
end)

step('the pane follows the cursor', function()
  press('j:IngotAssembly<CR>')
  expect('Pane()', '^hot%.Mix.*IMULQ')
  press('11G')
  expect('Linked("ingot://assembly")', '^  11  sum %+= table%[k%] // 😀 vim: set tabstop=3:\n.*ADDL')
  assert(not run('return Linked("ingot://assembly")'):match('RET'))
end)

step('the source follows the cursor in the pane', function()
  press('<C-w>l/RET<CR>')
  expect('Linked("hot.go")', '^\treturn sum$')
  press('<C-w>h')
  expect('vim.fn.bufname() .. vim.fn.line(".")', '^hot.go13$')
end)

step('the loop view shows a trip, and says what a mnemonic does', function()
  press(':IngotLoops<CR>')
  expect(
    'Pane()',
    'loop L%d+, lines 10 to 11\n  a trip: %d+ instructions.*cycles on skylake.*╭.*=k.*cold: a failed check'
  )
  press('<C-w>lgg/MOVBLZX<CR>K')
  expect('Floats()', 'MOVBLZX: Widens a byte')
  press('<C-w>h')
end)

step('the lenses of a benchmark profile it, and compare it with gc', function()
  press(':split hot_test.go<CR>')
  -- Neovim keeps no order among the lenses of a line.
  for _, title in ipairs({ 'profile', 'compare with gc', 'compare with HEAD' }) do
    expect('Lenses()', title)
  end
  run('vim.o.cmdheight = 5; Click("compare with gc")')
  expect('Lenses()', 'against gc: BenchmarkSum.*95%% within')
  run('Click("profile")')
  expect('vim.fn.execute("messages")', 'the profile of BenchmarkSum is loaded')
  press(':close<CR>11G')
  expect('Hints()', '11:45 ◔ %d+%.%d%%')
  expect('Pane()', '^hot%.Sum.*%% of the profile.*\n *%d+%.%d%% %x%x%x%x ')
  press(':IngotProfile<CR>:IngotLoops<CR>13G')
  expect('not Pane():find("profile") and Pane()', '^hot%.Sum')
end)

step('the pane changes with each key, and is marked stale while the function is broken', function()
  press('A ^ 4321')
  expect('Pane()', 'XORL %$4321')
  press(' +')
  expect('Pane()', 'stale.*XORL %$4321')
  press(' 77<Esc>')
  expect('Pane()', '^hot%.Sum.*77%(')
  press(':IngotCompare edit<CR>')
  expect('Pane()', 'before the last edit.*%* [^\n]*| +XORL %$4321')
  press(':IngotCompare nothing<CR>')
end)

step('a line is pinned, and its assertion updated when it fails', function()
  press('4G')
  expect('Pane()', '^hot%.Mix')
  run('Act("Pin")')
  expect('Lenses()', 'checks: %d+ passed')
  press('/a ^ b<CR>llr|')
  expect('Problems()', 'assertion fails')
  press('gg/XORQ<CR>')
  expect('vim.fn.expand("<cword>")', 'XORQ')
  run('Act("Update")')
  expect('Text("hot.go")', '[`"]ORQ')
  expect('Problems()', '^$')
  press('/a | b<CR>')
end)

step('the picker changes the target', function()
  expect('table.concat(vim.fn.getcompletion("IngotTarget a", "cmdline"), " ")', 'amd64/v3.*arm64/v8.0')
  run('vim.ui.select = function(items, _, done) done(items[vim.fn.index(items, "arm64/v8.0") + 1]) end')
  press(':IngotTarget<CR>')
  expect('Pane()', 'arm64/v8%.0.*ORR')
  expect('Hints()', 'ORR')
end)

step('two targets are compared, and ingot with gc', function()
  press(':IngotCompare amd64/v3<CR>')
  expect('Pane()', 'ORR[^\n]*| +ORQ')
  press(':IngotCompare gc<CR>')
  expect('Pane()', '| gc arm64/v8%.0: %d+ B.*ORR[^\n]*| +ORR')
  press(':IngotCompare nothing<CR>')
end)

step('an unsaved rule changes the assembly, has a counterexample, and is found from its instruction', function()
  run('require("ingot").configure({ rules = "rules" })')
  press(':split rules/mine.rules<CR>i// Tried first.<CR>(Or x y) => (Xor x z')
  expect('Problems()', 'z is not defined')
  press('<BS>y)<Esc>')
  expect('Pane()', '^hot%.Mix.*EOR')
  expect('Problems()', 'changes results: %(Or .* but the rule makes it %(Xor ')
  press('gg<C-w>l/EOR<CR>gd')
  expect('vim.fn.expand("%:t") .. ": " .. vim.fn.getline(".")', '^arm64%.rules: .*Xor')
  press(':clast<CR>')
  expect('vim.fn.expand("%:t") .. vim.fn.line(".")', '^mine%.rules2$')
end)

step('the pane closes', function()
  press(':IngotAssembly<CR>')
  expect('vim.fn.bufexists("ingot://assembly")', '^0$')
end)

step('a file of assembly has errors and bytes', function()
  press(':new add_amd64.s<CR>iTEXT ·add(SB), 4, $0<CR>ADDQ AX, QX<CR>RET<Esc>')
  expect('Problems()', 'QX')
  press('2GfQ;rB')
  expect('Problems()', '^$')
  press('K')
  expect('Floats()', '4801c3 +ADDQ')
end)

vim.fn.jobstop(editor)
