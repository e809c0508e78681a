-- Takes more of a stopped batch's chunks out of the backlog.
-- Returns: 1 if more are left.
go_on_even_if_full()
return discard_more()
