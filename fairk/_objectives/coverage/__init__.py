"""The covering problems: the most weight for a budget, and the least cost for a share of the weight.

    settings   the budgets of work
    covering   `Covering`, which says what sites cover what points and what is asked, and its smaller parts
    programs   its linear relaxation, with the bound that this proves, and its integer program
    search     `best_plan`, which joins those to the swap search
    distances  the search for short distances among plans that cover alike
    stranding  the same search for `cluster`, which is to leave few points unreached

A plan is an array of candidates' indices, without the fixed centres.
"""
