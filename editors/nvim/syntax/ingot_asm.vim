" Instructions in ingot's pane. The plugin colours the other rows by their kind.
syntax match ingotMnemonic /\%(  \|L\d\+: \)\@8<=\u[A-Z0-9.]*\ze\%( \|$\)/
syntax match ingotNumber /\$-\=\d\w*/
syntax match ingotSymbol /[^ ,$]\+\ze(SB)/
syntax match ingotOrigin /  ; .*/

highlight default link ingotMnemonic Statement
highlight default link ingotNumber Number
highlight default link ingotSymbol Function
highlight default link ingotOrigin Comment
