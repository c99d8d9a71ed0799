" Instructions in ingot's pane. The plugin colours the other rows by their kind.
syntax match ingotMnemonic /\%(^ \+\d\+  \|^ \{6}\|| \)\@12<=\u[A-Z0-9.]*/
syntax match ingotNumber /\$-\=\d\w*/
syntax match ingotSymbol /[^ ,$]\+\ze(SB)/
syntax match ingotOrigin /  ; .*/

highlight default link ingotMnemonic Statement
highlight default link ingotNumber Number
highlight default link ingotSymbol Function
highlight default link ingotOrigin Comment
