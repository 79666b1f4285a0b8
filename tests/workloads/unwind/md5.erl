% SPDX-License-Identifier: GPL-2.0-only
% Calls C from JIT code. Erlang keeps its own frames on another stack.
-module(md5).
-export([main/0]).

main() ->
    Data = binary:copy(<<1>>, 50000),
    [erlang:md5(Data) || _ <- lists:seq(1, 600)],
    halt().
