"""The covering problems: the most weight for a budget, and the least cost for a share of the weight.

    settings    the budgets of work
    covering    `Covering`, which says what sites cover what points and what is asked, and its smaller parts
    programs    its integer program
    relaxation  that program's linear relaxation, with the bound that it proves
    search      `best_plan`, which joins those to the swap search
    distances   the search for short distances among plans that cover alike
    stranding   the same search for `cluster`, which is to leave few points unreached

A plan is an array of candidates' indices, without the fixed centres.
"""
