/* Chooses the kernel for a product, and how to share the work among its groups. */
#pragma once

#include "daemon/ops/product.h"

/* The names are those of kernels/product.clh. */
typedef struct {
    Product product; /* with its factors and its axes in the order that the kernel expects */
    Kernel *kernel;
    uint64_t parts, part_depth, part_tasks;
    uint32_t spread;
    /* About how long a task takes, in multiply-adds of a large product. */
    uint64_t task_work;
} ProductPlan;

/* Drops the axes of one element, merges the others where it can, and orders them by their steps in
 * c. Returns whether the product is one of whole matrices, and if so moves the columns to axis 0
 * and the rows to axis 1. */
bool product_arrange(Product *product);

/* For an arranged product; these wait for the kernel. If there are several parts, the kernel writes
 * their sums in product_parts_dtype(), for plan_sum_of_parts() to add up. */
Step plan_matrices(const OpCall *call, const Product *product, ProductPlan *plan);
Step plan_dots(const OpCall *call, const Product *product, ProductPlan *plan);

Dtype product_parts_dtype(const Product *product);
uint64_t product_result_count(const Product *product);
/* Points `plan` at `parts`, in which each part is contiguous, and plans their sum into c. */
Step plan_sum_of_parts(const OpCall *call, ProductPlan *plan, Buffer *parts, ProductPlan *sum);
/* Whether each `width` elements of an operand, along an axis, lie together and are aligned. */
bool product_has_packets(const Product *product, int operand, const ProductAxis *axis,
                         uint64_t width);
