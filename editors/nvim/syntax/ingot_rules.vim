" ingot's rewrite rules.
syntax match ingotRulesKeyword /^macro\>\|=>\|&&/
syntax keyword ingotRulesKeyword nothing swapped
syntax match ingotRulesOperation /\<\u\w*/
syntax match ingotRulesNumber /\<\d\w*/
syntax match ingotRulesComment /\/\/.*/

highlight default link ingotRulesKeyword Statement
highlight default link ingotRulesOperation Function
highlight default link ingotRulesNumber Number
highlight default link ingotRulesComment Comment
