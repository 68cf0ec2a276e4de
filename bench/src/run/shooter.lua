-- A shooter's script that makes garbage at every step: vectors, closures, coroutines and strings.
-- Usage: lua shooter.lua FRAMES

local frames = tonumber(arg[1])

local Vector = {}
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
Vector.__add = function(a, b) return vector(a.x + b.x, a.y + b.y) end
Vector.__mul = function(a, scale) return vector(a.x * scale, a.y * scale) end

local function bullet(id)
  local self = { name = "bullet " .. id, at = vector(0, 0), speed = vector(id % 7, id % 5), trail = {} }
  self.step = coroutine.wrap(function()
    for age = 1, 20 + id % 30 do
      self.at = self.at + self.speed * 0.5
      self.trail[age] = { self.at.x, self.at.y }
      coroutine.yield(true)
    end
  end)
  return self
end

local bullets, fired, logged = {}, 0, 0
for frame = 1, frames do
  for _ = 1, 10 do
    fired = fired + 1
    bullets[#bullets + 1] = bullet(fired)
  end
  local flying = {}
  for _, it in ipairs(bullets) do
    if it.step() then
      flying[#flying + 1] = it
    else
      logged = logged + #string.format("%s fell at %.1f in frame %d", it.name, it.at.x, frame)
    end
  end
  bullets = flying
end
print("frames " .. frames, fired, #bullets, logged)
