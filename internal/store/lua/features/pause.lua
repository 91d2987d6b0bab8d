-- A paused queue hands nothing out. All else goes on: enqueues, outcomes, and
-- tasks that fall due.

feature('pause', function()
  return { allow = function() return 0 end }
end)
