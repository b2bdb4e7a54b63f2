/* The types of a very small kernel, for probes and CO-RE accesses to be resolved against. */
struct pt_regs {
	unsigned long r15, di;
};

typedef struct {
	unsigned int val;
} kuid_t;

enum state { STATE_NEW, STATE_OLD = -1 };

struct inode {
	unsigned long i_ino;
	unsigned int i_rdev;
	kuid_t i_uid;
	union {
		struct inode *parent;
		struct {
			int low : 3, high : 9;
		};
	};
	char name[2][8];
	enum state state;
} root; /* clang describes no struct that is only pointed to by a member */

struct file {
	unsigned int f_mode;
	struct inode *f_inode;
};

struct task_struct {
	int tgid;
} task;

long vfs_write(struct file *file, const char *buf, unsigned long count, kuid_t kuid)
{
	return 0;
}

long null_lseek(struct file *file, long offset, int orig)
{
	return 0;
}

long __x64_sys_openat(const struct pt_regs *regs)
{
	return 0;
}
