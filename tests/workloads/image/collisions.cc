// SPDX-License-Identifier: GPL-2.0-only
/*
 * Functions whose names collide. It is compiled twice, with and without OTHER_FILE, under two
 * names. The names of the callers tell which function is meant.
 */
#include "../recording/burn.h"

#define INLINE inline __attribute__((always_inline))
#define work() (burn_us(30000), ({ keep_frame(); }))

extern "C" {
FRAME static void helper(void)
{
	work();
}
}

static INLINE void step()
{
	work();
}

void other_file();

#ifdef OTHER_FILE
FRAME void other_file()
{
	helper();
	step();
}
#else
FRAME void parse(double)
{
	work();
}

FRAME void parse(int)
{
	work();
	parse(1.0);
	keep_frame();
}

FRAME void unique(int)
{
	work();
}

struct Table {
	FRAME virtual ~Table()
	{
		work();
	}

	FRAME void find()
	{
		work();
	}

	FRAME void find() const
	{
		work();
	}
};

INLINE void scale(int)
{
	work();
}

INLINE void scale(long)
{
	work();
}

int main()
{
	auto first = []() __attribute__((always_inline))
	{
		work();
	};
	auto second = []() __attribute__((always_inline))
	{
		work();
	};
	Table *volatile table = new Table;

	parse(1);
	unique(1);
	table->find();
	static_cast<const Table *>(table)->find();
	delete table;
	helper();
	step();
	other_file();
	scale(1);
	scale(1L);
	first();
	second();
}
#endif
